#include "ops/convolution/ascend/route.h"

#include <utility>

#include "ops/convolution/ascend/pitches.h"
#include "ops/convolution/ascend/route_fit.h"

namespace ascend_ops {
namespace {

struct RouteAddresses {
  DeviceAddress grad, choices, sums, out, bias;
};

RouteAxis AxisOf(const ops::Conv2dBackward& call, int dim, bool stores) {
  RouteAxis axis{};
  axis.conv = call.conv_sizes[dim];
  axis.pooled = call.pooled_sizes[dim];
  axis.pool = call.pool[dim];
  axis.stride = call.pool_stride[dim];
  axis.padding = call.pool_padding[dim];
  // The bias takes nothing from the gaps between windows, however wide they are.
  if (!stores && axis.stride > axis.pool) {
    axis.conv = std::min(axis.conv - (axis.pooled - 1) * (axis.stride - axis.pool),
                         axis.pooled * axis.pool - axis.padding);
    axis.stride = axis.pool;
  }
  return axis;
}

RouteAxis Unpooled(int64_t pixels) { return {pixels, pixels, 1, 1, 0, 0, 0, 0}; }

bool HasEvenPixels(const TensorView& view) {
  const Pitches pitches = PitchesOf(view);
  return IsChannelsLast(view) && pitches.row == view.sizes[3] * pitches.col;
}

RouteTiling Untiled(const ops::Conv2dBackward& call, const TensorView& grad, bool stores) {
  RouteTiling t{};
  t.tile_counts[0] = grad.sizes[0];
  t.rows = AxisOf(call, 0, stores);
  t.cols = AxisOf(call, 1, stores);
  t.filters = grad.sizes[1];
  CheckedProduct({t.rows.conv, t.cols.conv, t.filters, grad.sizes[0]}, "the convolution's output");
  t.grad = PitchesOf(grad);
  t.plane_pitch_bytes = !HasEvenPixels(grad);
  if (!call.Pools()) {
    int64_t pixels = t.rows.conv * t.cols.conv;
    if (HasEvenPixels(grad) && grad.sizes[0] > 1 && t.grad.image == pixels * t.grad.col) {
      pixels *= std::exchange(t.tile_counts[0], 1);
    }
    t.rows = Unpooled(1);
    t.cols = Unpooled(pixels);
  }
  t.stores = stores;
  t.total_pixels = call.wants_bias;
  t.code_bytes = call.choices ? call.choices->elem_bytes : 0;
  t.has_sums = call.IsCurved();
  t.activation = call.activation;
  const bool is_leaky = call.activation == Activation::kLeakyRelu;
  t.scales = t.has_sums || is_leaky || call.activation == Activation::kHardsigmoid;
  t.negative_slope = is_leaky ? static_cast<float>(call.negative_slope) : 0;
  t.dtype = t.bias_dtype = grad.dtype;
  return t;
}

std::string Describe(const RouteTiling& t) {
  return Text("route: ", t.job_counts[0] * t.tile_counts[0] * t.tile_counts[1] * t.tile_counts[2],
              " tiles on ", t.cores, " vector cores\n  tile: ", t.lanes, " x ", t.rows.tile, " x ",
              t.cols.tile, " sums, ", t.stores ? "" : "for the bias alone, ",
              t.adds ? "added" : "moved", " from ", t.rows.part, " x ", t.cols.part,
              " windows at a time");
}

// Shares of the bias's gradient are added by the same kernel, as the pixels of a further gradient.
void AddRoute(Executor& executor, const RouteTiling& untiled, const RouteAddresses& at) {
  RouteTiling t = FitRoute(untiled, executor.chip());
  const int64_t shares = t.total_pixels ? t.job_counts[1] : 1;
  const int64_t row_bytes = t.filters * sizeof(float);
  const DeviceAddress totals = shares > 1 ? executor.Reserve(shares * row_bytes) : at.bias;
  if (shares > 1) t.bias_dtype = DType::kFloat32;
  executor.Add([t] { return Describe(t); }, LaunchRoute, t, at.grad, at.choices, at.sums, at.out,
               totals);
  if (shares == 1) return;
  RouteTiling rest{};
  rest.tile_counts[0] = 1;
  rest.rows = Unpooled(1);
  rest.cols = Unpooled(shares);
  rest.filters = t.filters;
  rest.grad = {0, sizeof(float), 0, row_bytes};
  rest.total_pixels = 1;
  rest.dtype = DType::kFloat32;
  rest.bias_dtype = untiled.bias_dtype;
  AddRoute(executor, rest, {totals, totals, totals, totals, at.bias});
}

// A launch takes an address even for what it never touches.
DeviceAddress WithoutGaps(Executor& executor, const std::optional<TensorView>& kept,
                          const DeviceAddress& otherwise) {
  if (!kept || kept->Elems() == 0) return otherwise;
  return kept->IsContiguous() ? kept->address : CopyToWorkspace(executor, *kept).address;
}

TensorView ReserveChannelsLast(Executor& executor, const ops::Conv2dBackward& call) {
  TensorView view = call.grad;
  view.sizes = {view.sizes[0], call.conv_sizes[0], call.conv_sizes[1], view.sizes[1]};
  const Sizes& sizes = view.sizes;
  view.address = executor.Reserve(CheckedProduct(
      {sizes[0], sizes[1], sizes[2], sizes[3], view.elem_bytes}, "the convolution's output"));
  view.strides = ContiguousStrides(sizes);
  view.SwapDims(2, 3);
  view.SwapDims(1, 2);
  return view;
}

}  // namespace

TensorView AddSumsGradient(Executor& executor, const ops::Conv2dBackward& call,
                           const Outputs& outputs) {
  const bool is_empty = call.grad.Elems() == 0;
  const bool is_grad = !call.Pools() && call.activation == Activation::kNone;
  const bool multiplies = call.wants_x || call.wants_weight;
  TensorView grad = call.grad;
  const bool is_read = call.wants_bias || multiplies || !is_grad;
  if (is_read && !is_empty && !IsPlanar(grad) && !HasEvenPixels(grad)) {
    grad = CopyToChannelsLast(executor, grad);
  }
  const bool stores =
      is_grad ? multiplies && !HasEvenPixels(grad) : multiplies || call.wants_residual;
  const TensorView of_sums = stores ? ReserveChannelsLast(executor, call) : grad;

  if (call.wants_bias || (stores && !is_empty)) {
    const DeviceAddress& any = call.wants_bias ? outputs[2].address : of_sums.address;
    AddRoute(
        executor, Untiled(call, grad, stores),
        {is_empty ? any : grad.address, WithoutGaps(executor, call.choices, any),
         WithoutGaps(executor, call.sums, any), stores && !is_empty ? of_sums.address : any, any});
  }
  if (call.wants_residual && !is_empty) {
    AddStridedCopy(executor, is_grad ? call.grad : of_sums, outputs[3].address);
  }
  return of_sums;
}

}  // namespace ascend_ops
