#include "ops/convolution/cpu/plan.h"

#include <sstream>

namespace ascend_ops::cpu {
namespace {

std::ostream& operator<<(std::ostream& stream, const Extent& extent) {
  return stream << '[' << extent.images << ", " << extent.rows << ", " << extent.columns << ']';
}

}  // namespace

Unit Plan::UnitAt(const ConvProblem& problem, int64_t index) const {
  const int64_t box = boxes_first ? index / block_parts : index % boxes(),
                band = box / columns.parts;
  const Box out{images.Part(problem.images, band / rows.parts),
                rows.Part(problem.rows.out_size, band % rows.parts),
                columns.Part(problem.columns.out_size, box % columns.parts)};
  return {out,
          {out.images, ConvRange(problem.rows, out.rows), ConvRange(problem.columns, out.columns)},
          EvenPart(blocks(), block_parts, boxes_first ? index % block_parts : index / boxes())};
}

double Plan::BlockWork(const ConvProblem& problem, const Box& conv) const {
  const double products = method == Method::kWinograd
                              ? 1.0 * slots() / (tile_rows.outputs * tile_columns.outputs)
                              : problem.taps();
  return products * Words(problem.group_channels) * conv.count() * max_width / lanes;
}

bool ReadsInPlace(const ConvProblem& problem, const Plan& plan) {
  if (plan.method == Method::kWinograd) {
    return problem.x.channel == 1 && problem.group_channels % plan.lanes == 0 &&
           problem.dtype != DType::kFloat16;
  }
  const auto is_unpadded = [](const Axis& axis) {
    return axis.padding_before == 0 && axis.stride <= axis.in_size &&
           axis.dilation <= axis.in_size && DenseSpan(axis, axis.conv_size) <= axis.in_size;
  };
  const bool has_grains = problem.x.channel == 1 && problem.group_channels % kGrainChannels == 0;
  return is_unpadded(problem.rows) && is_unpadded(problem.columns) &&
         (problem.dtype == DType::kFloat32 || plan.grain == Grain::kPairs) &&
         (plan.grain == Grain::kFloat || has_grains);
}

bool PlanarSlides(const ConvProblem& problem, const Plan& plan, const Extent& conv) {
  const Axis &down = problem.rows, &across = problem.columns;
  return problem.group_channels == 1 && plan.max_width == 1 && (down.taps == 3 || down.taps == 5) &&
         across.taps == down.taps && across.stride == down.stride && down.dilation == 1 &&
         plan.chain_terms >= problem.taps() && conv.rows >= kSlideRows &&
         conv.columns >= plan.lanes;
}

std::string Describe(const Plan& plan, int64_t scratch_bytes) {
  constexpr const char* kNames[] = {"direct", "depthwise", "winograd", "planar", "dots"};
  std::string method =
      plan.grain == Grain::kPairs ? "pairs" : kNames[static_cast<int>(plan.method)];
  if (plan.method == Method::kWinograd) method += std::to_string(plan.tile_rows.outputs);
  std::ostringstream text;
  text << std::boolalpha << "{\"method\": \"" << method << "\", \"units\": " << plan.units()
       << ", \"workers\": " << plan.workers << ", \"box\": " << plan.max_out
       << ", \"chunk\": " << plan.max_chunk << ", \"block_parts\": " << plan.block_parts
       << ", \"shares_weights\": " << plan.shares_weights
       << ", \"splits_windows\": " << plan.splits_windows << ", \"cycles\": " << plan.cycles
       << ", \"scratch_bytes\": " << scratch_bytes << '}';
  return text.str();
}

}  // namespace ascend_ops::cpu
