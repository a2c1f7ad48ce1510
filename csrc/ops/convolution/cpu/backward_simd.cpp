#include "ops/convolution/cpu/backward.h"

#include "cpu/kernel.h"
#include "cpu/threads.h"
#include "ops/convolution/cpu/pool.h"
#include "ops/convolution/cpu/terms.h"
#include "ops/convolution/cpu/weight_gradient.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {
namespace {

// Of the images that are taken together, in float32. This bounds the scratch memory.
constexpr int64_t kMostSliceBytes = 28 << 20;
constexpr int64_t kMostKeptSliceBytes = 128 << 20;

struct Steps {
  SumsGradient sums;
  std::optional<InputGradient> x;
  std::optional<WeightGradient> weight;

  Steps(const ops::Conv2dBackward& call, const ConvCall& forward, const Outputs& outputs,
        int64_t most_images, Arena& arena)
      : sums(call, forward.problem, most_images, arena) {
    if (call.wants_x) x.emplace(call, forward, outputs[0], most_images, arena);
    if (call.wants_weight) weight.emplace(forward, outputs[1], most_images, arena);
  }
};

bool Backward(const ops::Conv2dBackward& call, const Outputs& outputs, int threads) {
  if (!IsFloatType(call.x.dtype) || call.Codes() > INT32_MAX) return false;
  const ConvCall forward = CallOf(call, call.grad, threads);
  const ConvProblem& problem = forward.problem;
  for (const TensorView& out : outputs) {
    const int64_t bytes = out.Elems() * out.elem_bytes;
    AdviseHugePages(out.address.Resolve(), bytes);
    if (problem.images == 0 && bytes > 0) std::memset(out.address.Resolve(), 0, bytes);
  }
  if (problem.images == 0) return true;

  const int64_t image_bytes =
      sizeof(float) * std::max(problem.rows.conv_size * problem.columns.conv_size *
                                   RoundUp(problem.filters(), kLanes),
                               call.x.Elems() / problem.images);
  const int64_t slices =
      CeilDiv(problem.images, std::max<int64_t>(1, kMostSliceBytes / image_bytes));
  const int64_t most_images = CeilDiv(problem.images, slices);
  Arena measured;
  Steps(call, forward, outputs, most_images, measured);
  // The convolutions inside take the thread's usual block.
  thread_local ScratchKeeper keeper(kMostKeptSliceBytes);
  const Scratch scratch(measured.used_bytes(), keeper);
  Arena arena(scratch.data());
  Steps steps(call, forward, outputs, most_images, arena);

  if (steps.x) steps.x->TurnWeights();
  for (int64_t slice = 0; slice < slices; ++slice) {
    const Range images = EvenPart(problem.images, slices, slice);
    const FloatImages of_sums = steps.sums.Of(images);
    if (call.wants_residual) StoreImages(of_sums, images, outputs[3], threads);
    if (steps.x) steps.x->Compute(of_sums, images);
    if (steps.weight) steps.weight->Add(of_sums, images);
  }
  if (steps.weight) steps.weight->Finish();
  if (call.wants_bias) steps.sums.StoreBias(outputs[2]);
  return true;
}

ASCEND_OPS_CPU_KERNEL(ops::Conv2dBackward::kName, ops::Conv2dBackward, Backward);

}  // namespace

void StoreImages(const FloatImages& from, Range images, const TensorView& to, int threads) {
  constexpr int64_t kPixelsAtOnce = 256;
  const Strides strides = StridesOf(to);
  const int64_t channels = to.sizes.end()[-3], pixels = to.sizes.end()[-2] * to.sizes.end()[-1];
  const int64_t parts = CeilDiv(pixels, kPixelsAtOnce);
  const int workers = WorkersFor(threads, 1.0 * images.size * channels * pixels, 1 << 15);
  ParallelFor(threads, workers, images.size * parts, [&](int64_t item, int) {
    const Range run = Intersect({item % parts * kPixelsAtOnce, kPixelsAtOnce}, {0, pixels});
    const int64_t offset =
        (images.begin + item / parts) * strides.image + run.begin * strides.column;
    StoreRounded(from.data + item / parts * from.strides.image + run.begin * from.strides.column,
                 run.size, from.strides.column, channels,
                 to.address.Resolve() + offset * to.elem_bytes, to.dtype, strides.column,
                 strides.channel);
  });
}

}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
