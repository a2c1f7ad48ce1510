// How the kernel that averages whole images cuts them.
#include "ascend/host/costs.h"
#include "ops/convolution/ascend/mean_tiling.h"
#include "ops/convolution/ascend/pitches.h"
#include "ops/convolution/ascend/plan.h"

namespace ascend_ops {
namespace {

Fastest<MeanTiling> SearchMean(MeanTiling t, const Chip& chip) {
  const Costs& costs = CostsOf(chip);
  const int64_t elem_bytes = ElemBytes(t.dtype);
  Fastest<MeanTiling> best;
  for (const int64_t fractals : EvenSizes(CeilDiv(t.channels, kFractalRows), kFractalRows)) {
    t.tile_channels = fractals * kFractalRows;
    const int64_t row_bytes = t.tile_channels * sizeof(float);
    t.part_pixels = EvenPart(t.pixels, (UsableUbBytes(chip.arch) / row_bytes - 2) / kMeanBuffers);
    t.counts[1] = CeilDiv(t.channels, t.tile_channels);
    const int64_t tiles = t.counts[0] * t.counts[1];

    const double loaded_bytes = t.tile_channels * elem_bytes;
    const double load = t.pixels * std::max(loaded_bytes / costs.depthwise_rate,
                                            t.counts[1] > 1 ? costs.l2_request : 0);
    const double vector = 3.0 * t.pixels * row_bytes / kRepeatBytes +
                          (std::log2(t.part_pixels) + 3) * costs.vector_issue;
    for (const int64_t each : EvenSizes(tiles, CeilDiv(tiles, chip.vector_cores) + kFractalRows)) {
      t.cores = CeilDiv(tiles, each);
      if (t.cores > chip.vector_cores) continue;
      best.Offer(t, t.cores * costs.vector_start + each * std::max(load, vector) +
                        std::min(load, vector) * t.part_pixels / t.pixels);
    }
  }
  return best;
}

}  // namespace

void AddMean(Executor& executor, TensorView x, const TensorView& out) {
  const auto pixels_follow = [&] { return PitchesOf(x).row == x.sizes[3] * PitchesOf(x).col; };
  if (!IsChannelsLast(x) || !pixels_follow()) x = CopyToChannelsLast(executor, x);
  MeanTiling t{};
  t.counts[0] = x.sizes[0];
  t.channels = x.sizes[1];
  t.pixels = x.sizes[2] * x.sizes[3];
  t.image_bytes = PitchesOf(x).image;
  t.pixel_bytes = PitchesOf(x).col;
  t.out_image_bytes = PitchesOf(out).image;
  t.factor = 1.0 / t.pixels;
  t.dtype = x.dtype;
  t = Remembered(KeyOf(t), executor.chip(), [&] { return SearchMean(t, executor.chip()); }).plan;
  const auto describe = [t] {
    return Text("mean: ", t.counts[0] * t.counts[1], " tiles of ", t.tile_channels, " channels on ",
                t.cores, " vector cores, ", t.part_pixels, " pixels at a time");
  };
  executor.Add(describe, LaunchMean, t, x.address, out.address);
}

}  // namespace ascend_ops
