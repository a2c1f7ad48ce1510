#include "sim/math/quantise.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "sim/math/convert.h"

namespace ascend_sim {

void Quantiser::Apply(uint64_t word, const uint8_t* sum, uint8_t* result) const {
  int32_t bits;
  std::memcpy(&bits, sum, sizeof bits);
  if (from == DType::kInt32 && may_shift && (word >> 36 & 1))
    bits = std::clamp(bits >> ((word >> 32 & 15) + 1), INT16_MIN, INT16_MAX);
  float value = bits, scale;
  if (from == DType::kFloat) std::memcpy(&value, sum, sizeof value);
  const uint32_t scale_bits = word & 0xFFFFE000;
  std::memcpy(&scale, &scale_bits, sizeof scale);
  value = rectifies && value < 0 ? 0 : value * scale;
  if (to == DType::kHalf) return Narrow(to, &value, result, 1, saturates);

  const int offset = static_cast<int64_t>(word << 18) >> 55;
  const int whole = value != value ? 0 : std::nearbyint(std::clamp(value, -256.f, 255.f));
  const int least = word >> 46 & 1 ? -128 : 0;
  *result = std::clamp(whole + offset, least, least + 255);
}

}  // namespace ascend_sim
