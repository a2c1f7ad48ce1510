// Packs template arguments into a tiling key (template_argument.h).
#pragma once

#include <cstdint>
#include <vector>

namespace ascend_sim {

struct TemplateParameter {
  const char* name;
  int bits;
  bool is_indexed;  // the key holds a value's place among `values`, which begin with their mode
  std::vector<uint64_t> values;
};

uint64_t EncodeTilingKey(const std::vector<TemplateParameter>& parameters,
                         const std::vector<uint64_t>& arguments);

}  // namespace ascend_sim
