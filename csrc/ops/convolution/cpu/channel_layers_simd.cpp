// The steps of a chain in which channels do not mix, as one or two passes of windows.
#include "cpu/memory.h"
#include "cpu/simd.h"
#include "cpu/strided_copy.h"
#include "ops/convolution/cpu/terms.h"
#include "ops/convolution/cpu/windows.h"
#include "ops/convolution/layers.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {
namespace {

using Factors = std::array<int64_t, 2>;

// A dense channels-last tensor like one of a call's.
class Spare {
 public:
  Spare(const ConvProblem& problem, int64_t rows, int64_t columns)
      : problem_(problem), rows_(rows), columns_(columns) {}

  char* Make(Strides& strides) {
    const int64_t channels = problem_.filters();
    strides = {rows_ * columns_ * channels, 1, columns_ * channels, channels};
    memory_ = Allocate(problem_.images * strides.image * problem_.element_bytes());
    return memory_.get();
  }

  // Points a tensor that is not channels-last to a copy that is.
  void Replace(const void*& data, Strides& strides) {
    if (data == nullptr || strides.channel == 1) return;
    const TensorView from = View(data, {problem_.images, rows_, columns_, problem_.filters()},
                                 {strides.image, strides.row, strides.column, strides.channel});
    StridedCopy(from, Make(strides), problem_.threads);
    data = memory_.get();
  }

  void CopyToPlanes(void* out, int64_t image_stride) const {
    const int64_t channels = problem_.filters(), pixels = rows_ * columns_;
    const int64_t together = image_stride == channels * pixels ? problem_.images : 1;
    for (int64_t image = 0, bytes = problem_.element_bytes(); image < problem_.images;
         image += together) {
      StridedCopy(View(&memory_[image * channels * pixels * bytes], {together, channels, pixels},
                       {channels * pixels, 1, channels}),
                  static_cast<char*>(out) + image * image_stride * bytes, problem_.threads);
    }
  }

 private:
  TensorView View(const void* data, Sizes sizes, Sizes strides) const {
    return {"x",
            problem_.dtype,
            problem_.element_bytes(),
            std::move(sizes),
            std::move(strides),
            {static_cast<uint8_t*>(const_cast<void*>(data)), 0}};
  }

  const ConvProblem& problem_;
  int64_t rows_, columns_;
  Memory memory_;
};

Axis WithoutPool(Axis axis) {
  axis.pool = axis.pool_stride = 1;
  axis.pool_padding = 0;
  axis.out_size = axis.conv_size;
  return axis;
}

// The pool, as a window over the convolution's output.
Axis OfPool(const Axis& axis) {
  return WithoutPool({axis.conv_size, axis.pool, axis.pool_stride, 1, axis.pool_padding,
                      axis.out_size, 0, 0, 0, 0});
}

bool PassesAsItIs(const Axis& axis) {
  return axis.taps == 1 && axis.stride == 1 && axis.padding_before == 0 &&
         axis.conv_size == axis.in_size;
}

// With `pools_first`, the windows are the pool's alone, and the epilogue follows them.
void RunLayer(ConvCall call, Windows windows, bool pools_first, const Factors& upsample) {
  ConvProblem& problem = call.problem;
  const Axis down = problem.rows, across = problem.columns;
  Spare x(problem, down.in_size, across.in_size), out(problem, down.out_size, across.out_size);
  Spare residual(problem, down.conv_size, across.conv_size),
      unpooled(problem, down.conv_size, across.conv_size);
  x.Replace(call.x, problem.x);
  residual.Replace(call.residual, call.residual_strides);
  void* const planes = problem.out.channel != 1 ? call.out : nullptr;
  const int64_t plane_image_stride = problem.out.image;
  if (planes) call.out = out.Make(problem.out);

  std::vector<float> no_bias;
  if (problem.pools()) {
    if (!pools_first) {
      ConvCall first = call;
      first.problem.rows = WithoutPool(down);
      first.problem.columns = WithoutPool(across);
      call.x = first.out = unpooled.Make(first.problem.out);
      problem.x = first.problem.out;
      RunWindows(first, windows);
      call.epilogue = {};
      no_bias = FillEpilogue(call, {});
    }
    problem.rows = OfPool(down);
    problem.columns = OfPool(across);
    windows = {Windows::Kind::kMaximum};
  }
  for (int64_t i = 0; i < upsample[0] * upsample[1]; ++i) {
    ConvCall part = call;
    SpreadOut(part, upsample, i);
    RunWindows(part, windows);
  }
  if (planes) out.CopyToPlanes(planes, plane_image_stride);
}

// Some images' taps as dense float32.
std::vector<float> Widened(const TensorView& taps, const void* data, Range images) {
  const Sizes &sizes = taps.sizes, &strides = taps.strides;
  std::vector<float> floats(images.size * sizes[1] * sizes[2] * sizes[3]);
  WithFloatType(taps.dtype, [&](auto element) {
    for (int64_t i = 0; i < images.size * sizes[1] * sizes[2]; ++i) {
      const auto* from = static_cast<const decltype(element)*>(data) +
                         (images.begin + i / sizes[2] / sizes[1]) * strides[0] +
                         i / sizes[2] % sizes[1] * strides[1] + i % sizes[2] * strides[2];
      for (int64_t k = 0; k < sizes[3]; k += kLanes) {
        const int64_t count = std::min<int64_t>(kLanes, sizes[3] - k);
        StoreFirst(&floats[i * sizes[3] + k], LoadStrided(from + k * strides[3], strides[3], count),
                   count);
      }
    }
  });
  return floats;
}

void RequireFloats(const TensorView& x) {
  if (!IsFloatType(x.dtype)) Refuse("x must be float16, bfloat16 or float32");
}

LayerRun PlanChannels(const ops::ChannelLayer& layer, const TensorView& out, FrozenStore&) {
  RequireFloats(layer.x);
  PlannedCall planned(layer, out);
  const ConvProblem& problem = planned.call.problem;
  if (layer.upsample != Factors{1, 1} && problem.out.channel != 1) {
    Refuse("out must be channels-last in a layer that upsamples");
  }
  planned.call.weight = layer.taps ? layer.taps->address.Resolve() : nullptr;
  const bool is_plain = !layer.taps && PassesAsItIs(problem.rows) && PassesAsItIs(problem.columns);
  const bool pools_first =
      is_plain && !layer.bias && !layer.scale && planned.call.epilogue.Clamps();
  return [=, taps = layer.taps, upsample = layer.upsample](const ChainRun& run) {
    planned.With(run, [&](const ConvCall& call) {
      if (is_plain) return RunLayer(call, {Windows::Kind::kMaximum}, pools_first, upsample);
      const int64_t channels = call.problem.filters();
      Windows windows{Windows::Kind::kWeighted, static_cast<const float*>(call.weight), channels};
      std::vector<float> own(taps ? 0 : channels, 1);
      if (taps && taps->sizes[0] > 1) windows.image_pitch = call.problem.taps() * channels;
      if (taps && taps->dtype == DType::kFloat32 && taps->IsContiguous()) {
        windows.taps += run.images.begin * windows.image_pitch;
      } else {
        const Range images =
            windows.image_pitch ? Range{run.images.begin, call.problem.images} : Range{0, 1};
        if (taps) own = Widened(*taps, call.weight, images);
        windows.taps = own.data();
      }
      RunLayer(call, windows, /*pools_first=*/false, upsample);
    });
  };
}

LayerRun PlanAverage(const ops::AverageLayer& layer, const TensorView& out, FrozenStore&) {
  RequireFloats(layer.x);
  PlannedCall planned(layer, out);
  planned.call.weight = nullptr;
  const Windows windows{layer.count_include_pad ? Windows::Kind::kMeanWithPadding
                                                : Windows::Kind::kMean};
  return [=](const ChainRun& run) {
    planned.With(run, [&](const ConvCall& call) { RunLayer(call, windows, false, {1, 1}); });
  };
}

ASCEND_OPS_CPU_LAYER(ops::ChannelLayer, /*writes_views=*/true, PlanChannels);
ASCEND_OPS_CPU_LAYER(ops::AverageLayer, /*writes_views=*/true, PlanAverage);

}  // namespace
}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
