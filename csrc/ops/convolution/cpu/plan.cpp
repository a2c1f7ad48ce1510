#include "ops/convolution/cpu/plan.h"

#include <sstream>

namespace ascend_ops::cpu {
namespace {

std::ostream& operator<<(std::ostream& stream, const Extent& extent) {
  return stream << '[' << extent.images << ", " << extent.rows << ", " << extent.columns << ']';
}

}  // namespace

Unit Plan::UnitAt(const ConvProblem& problem, int64_t index) const {
  const int64_t boxes = units() / block_parts, box = index % boxes, band = box / columns.parts;
  const Box out{images.Part(problem.images, band / rows.parts),
                rows.Part(problem.rows.out_size, band % rows.parts),
                columns.Part(problem.columns.out_size, box % columns.parts)};
  return {out,
          {out.images, ConvRange(problem.rows, out.rows), ConvRange(problem.columns, out.columns)},
          EvenPart(blocks(), block_parts, index / boxes)};
}

double Plan::BlockWork(const ConvProblem& problem, const Box& conv) const {
  const double products = method == Method::kWinograd
                              ? 1.0 * slots() / (tile_rows.outputs * tile_columns.outputs)
                              : problem.taps();
  return products * problem.group_channels * conv.count() * max_width / lanes;
}

std::string Describe(const Plan& plan, int64_t scratch_bytes) {
  const char* method = plan.method == Method::kDirect      ? "direct"
                       : plan.method == Method::kDepthwise ? "depthwise"
                       : plan.method == Method::kPlanar    ? "planar"
                       : plan.tile_rows.outputs == 4       ? "winograd4"
                                                           : "winograd2";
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
