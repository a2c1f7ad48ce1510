#include <stdexcept>

#include "sim/base/text.h"
#include "sim/include/ascendc/host_api/tiling/template_argument.h"
#include "sim/include/ascendc/host_api/tiling/tiling_key.h"

namespace ascend_sim {
namespace {

// After the mode come a count of ranges and their ends, unless it is a list, and then single
// values.
uint64_t PlaceOf(uint64_t value, const TemplateParameter& parameter) {
  const std::vector<uint64_t>& values = parameter.values;
  const bool has_ranges = values.at(0) != ASCENDC_TPL_UI_LIST;
  const size_t singles = has_ranges ? 2 + 2 * values.at(1) : 1;
  uint64_t place = 0;
  for (size_t i = has_ranges ? 2 : 1; i < values.size(); ++i) {
    const uint64_t first = values[i], last = i < singles ? values.at(++i) : first;
    if (first <= value && value <= last) return place + value - first;
    place += last - first + 1;
  }
  throw std::out_of_range(Text("GET_TPL_TILING_KEY: ", parameter.name, " is ", value,
                               ", which ASCENDC_TPL_UINT_DECL does not list"));
}

}  // namespace

uint64_t EncodeTilingKey(const std::vector<TemplateParameter>& parameters,
                         const std::vector<uint64_t>& arguments) {
  uint64_t key = 0;
  int shift = 0;
  for (size_t i = 0; i < std::min(parameters.size(), arguments.size()); ++i) {
    const TemplateParameter& parameter = parameters[i];
    if (shift + parameter.bits > 64) {
      throw std::length_error("GET_TPL_TILING_KEY: the parameters take more than 64 bits");
    }
    key |= (parameter.is_indexed ? PlaceOf(arguments[i], parameter) : arguments[i]) << shift;
    shift += parameter.bits;
  }
  return key;
}

}  // namespace ascend_sim
