// The gradient of x, as convolutions of the sums' gradient with the turned weight (tiling.h).
//
// Under a stride, each pixel of x meets only some of the taps. The pixels that meet the same ones
// are a "phase", and each phase is a convolution of stride 1 with those taps alone. So no zero is
// ever multiplied, and an inf in the gradient reaches only the pixels that it belongs to.
#include <numeric>

#include "ascend/host/costs.h"
#include "ops/convolution/ascend/backward.h"
#include "ops/convolution/ascend/pitches.h"

namespace ascend_ops {
namespace {

// In one direction.
struct Phase {
  int64_t taps;
  int64_t first_pixel;  // of x. The others follow a stride apart
  int64_t pixels;       // 0 if its taps meet only padding
  // The outputs that they get their gradient from, and the padding around those.
  int64_t first_output;
  int64_t outputs;
  int64_t padding[2];
};

int64_t CommonFactor(const ConvCall& call, int dim) {
  return std::gcd(call.stride[dim], call.dilation[dim]);
}

// From one tap of a phase to its next.
uint32_t TapStep(const ConvCall& call, int dim) {
  return call.stride[dim] / CommonFactor(call, dim);
}

std::vector<Phase> PhasesOf(const ConvCall& call, int dim) {
  const int64_t filter = call.weight.sizes[2 + dim], stride = call.stride[dim];
  const int64_t step = TapStep(call, dim), outputs = call.conv_sizes[dim];
  std::vector<Phase> phases;
  for (int64_t tap = 0; tap < std::min(step, filter); ++tap) {
    Phase& phase = phases.emplace_back();
    phase.taps = CeilDiv(filter - tap, step);
    const int64_t reach = (phase.taps - 1) * call.dilation[dim] / CommonFactor(call, dim);
    // Its pixel i is where its first tap would lie under output i.
    const int64_t origin = tap * call.dilation[dim] - call.padding[2 * dim];
    const auto first_from = [&](int64_t pixel) {
      return std::min(CeilDiv(std::max<int64_t>(pixel - origin, 0), stride), outputs + reach);
    };
    const int64_t begin = first_from(0), end = first_from(call.x.sizes[2 + dim]);
    phase.first_pixel = origin + begin * stride;
    phase.pixels = end - begin;
    phase.first_output = std::max<int64_t>(begin - reach, 0);
    phase.outputs = std::min(end, outputs) - phase.first_output;
    phase.padding[0] = std::max<int64_t>(reach - begin, 0);
    phase.padding[1] = std::max<int64_t>(end - outputs, 0);
  }
  return phases;
}

void Slice(TensorView& view, int dim, int64_t first, int64_t count, int64_t step = 1) {
  view.address.offset_bytes += first * view.strides[dim] * view.elem_bytes;
  view.sizes[dim] = count;
  view.strides[dim] *= step;
}

// Its weight has the right sizes, and is yet to be packed.
ConvCall PhaseConvolution(const ConvCall& forward, const std::array<Phase, 2>& phases,
                          const TensorView& out) {
  ConvCall call = forward;
  call.x = forward.out;
  call.out = out;
  call.weight.sizes = {forward.x.sizes[1], forward.weight.sizes[0] / forward.groups, 0, 0};
  call.packed_rows = 1;
  for (const int dim : {0, 1}) {
    const Phase& phase = phases[dim];
    Slice(call.x, 2 + dim, phase.first_output, phase.outputs);
    Slice(call.out, 2 + dim, phase.first_pixel, phase.pixels, forward.stride[dim]);
    call.weight.sizes[2 + dim] = phase.taps;
    call.stride[dim] = 1;
    call.dilation[dim] /= CommonFactor(forward, dim);
    std::copy_n(phase.padding, 2, &call.padding[2 * dim]);
    call.conv_sizes[dim] = call.pooled_sizes[dim] = phase.pixels;
  }
  return call;
}

// Whether the windows lie side by side on x, so that all phases are the same 1 x 1 convolution.
bool WindowsTileX(const ConvCall& call) {
  const ConvCall::Pair filter = {call.weight.sizes[2], call.weight.sizes[3]}, one = {1, 1};
  return filter == call.stride && filter != one && call.dilation == one && call.groups == 1 &&
         call.padding == std::array<int64_t, 4>{};
}

// Those phases as the groups of one convolution, given the first.
ConvCall Spread(ConvCall call, const ConvCall::Pair& stride) {
  call.upsample = stride;
  call.groups = stride[0] * stride[1];
  call.weight.sizes[0] *= call.groups;
  for (const int dim : {0, 1}) {
    call.out.sizes[2 + dim] *= stride[dim];
    call.out.strides[2 + dim] /= stride[dim];
  }
  return call;
}

// A narrow group lies in short bursts, and the rows under a dilated filter far apart. Packing mends
// both, but takes two launches, as it starts from planes.
bool PackingPays(const ConvCall& call, const Chip& chip) {
  const bool may_pay = call.groups > 1 || (call.dilation[0] > 1 && call.weight.sizes[2] > 1);
  if (!may_pay || call.channel || call.Spreads() || IsPlanar(call.x) || !CubeCanRead(call))
    return false;
  const Costs& costs = CostsOf(chip);
  const double moving = PackedXBytes(Untiled(call, {false, true})) / costs.pack_rate;
  const int64_t cores = VectorCoresFor(chip, moving);
  const double launch = costs.launch + cores * costs.vector_start + moving / cores;
  return ConvCycles(call, {false, true}, chip) + 2 * launch <
         ConvCycles(call, {false, false}, chip);
}

TensorView ReserveChannelsLast(Executor& executor, TensorView view) {
  const Sizes& sizes = view.sizes;
  view.strides = {sizes[1] * sizes[2] * sizes[3], 1, sizes[1] * sizes[3], sizes[1]};
  view.address = executor.Reserve(view.Elems() * view.elem_bytes);
  return view;
}

}  // namespace

InputGradient::InputGradient(Executor& executor, const ConvCall& forward, TensorView out,
                             BackwardPack& pack) {
  const Chip& chip = executor.chip();
  out.Unsqueeze(4);
  out.strides = ContiguousStrides(out.sizes);
  out_ = out;
  // No copy can interleave the phases of a plane, but it can place whole pixels.
  if (forward.stride != ConvCall::Pair{1, 1} && !IsChannelsLast(out)) {
    channels_last_ = out = ReserveChannelsLast(executor, out);
  }

  Sizes taps_before;
  int64_t taps = 0, pixels = 0;
  const std::vector<Phase> across = PhasesOf(forward, 1);
  for (const Phase& rows : PhasesOf(forward, 0)) {
    for (const Phase& cols : across) {
      if (rows.pixels > 0 && cols.pixels > 0) {
        convolutions_.push_back(PhaseConvolution(forward, {rows, cols}, out));
        taps_before.push_back(taps);
      }
      taps += rows.taps * cols.taps;
      pixels += rows.pixels * cols.pixels;
    }
  }
  if (pixels < out.sizes[2] * out.sizes[3]) {
    pack.tiling.cleared_bytes = out.Elems() * out.elem_bytes;
    pack.cleared = out.address;
  }

  if (taps == 1 && forward.stride == ConvCall::Pair{1, 1}) {
    ConvCall product = convolutions_[0];
    product.weight = forward.weight;
    product.weight.SwapDims(0, 1);
    product.packed_rows = 0;
    if (IsMatmul(product)) {
      convolutions_ = {product};
      return;
    }
  }

  const auto fits = [&](const ConvCall& each) {
    return ConvCycles(each, {true, IsPlanar(each.x)}, chip) < kNoFit;
  };
  const bool depthwise =
      IsDepthwise(forward) && std::all_of(convolutions_.begin(), convolutions_.end(), fits);
  ConvCall source = forward;
  const ConvTiling conv = Untiled(source, {depthwise, false});
  if (!CanPackWeight(source.weight, kNoRowFold, conv)) {
    source.weight = CopyToWorkspace(executor, source.weight);
  }
  const int64_t filter_blocks = CeilDiv(conv.filters * out.elem_bytes, kBlockBytes);
  const int64_t lanes = depthwise ? 1 : AlignUp(conv.channels, kFractalRows);
  const int64_t tap_bytes =
      CheckedProduct({conv.counts[0], filter_blocks, lanes, kBlockBytes}, "weight");
  pack.tiling.weight = PlanPack(source, kNoRowFold, conv, true, chip,
                                {TapStep(forward, 0), TapStep(forward, 1), conv.cols.filter});
  pack.weight = source.weight.address;
  pack.turned_weight = executor.Reserve(CheckedProduct({taps, tap_bytes}, "weight"));
  for (size_t i = 0; i < convolutions_.size(); ++i) {
    ConvCall& call = convolutions_[i];
    call.weight.address = pack.turned_weight;
    call.weight.address.offset_bytes += taps_before[i] * tap_bytes;
    if (depthwise) call.channel = Untiled(call, {true, false}).channel;
  }
  if (WindowsTileX(forward) && CubeCanRead(convolutions_[0])) {
    convolutions_ = {Spread(convolutions_[0], forward.stride)};
  }
}

void InputGradient::Add(Executor& executor) const {
  for (ConvCall call : convolutions_) {
    if (PackingPays(call, executor.chip())) call.x = CopyToWorkspace(executor, call.x);
    (call.packed_rows == 0 ? AddAsMatmul : AddConvolution)(executor, call);
  }
  if (channels_last_) AddStridedCopy(executor, *channels_last_, out_.address);
}

}  // namespace ascend_ops
