// Printing and assertions in kernels.
#pragma once

#include "ascendc/tensor.h"

namespace ascend_sim {

struct PrintArgument {
  PrintArgument() = default;
  template <typename T>
  PrintArgument(const T& value) {
    if constexpr (std::is_pointer_v<std::decay_t<T>>) {
      integer = reinterpret_cast<intptr_t>(static_cast<std::decay_t<const T>>(value));
      is_pointer = true;
    } else if constexpr (std::is_floating_point_v<T> || std::is_same_v<T, Half> ||
                         std::is_same_v<T, BFloat16>) {
      real = value;
    } else {
      integer = static_cast<int64_t>(value);
      real = static_cast<double>(integer);
      is_narrow = std::is_integral_v<T> && sizeof(T) <= sizeof(int32_t);
    }
  }
  template <typename T>
  PrintArgument(const Element<T>& element) : PrintArgument(static_cast<T>(element)) {}

  int64_t integer = 0;
  double real = 0;
  bool is_pointer = false;
  bool is_narrow = false;
};

void Print(const char* format, const PrintArgument* arguments, int count);
void FailAssertion(const char* name, const char* condition, const char* format,
                   const PrintArgument* arguments, int count, Site site);
void Dump(const TensorRef& tensor, uint32_t tag, uint32_t count, Site site);

template <typename... Arguments>
void FailWith(Site site, const char* condition, const char* format = "",
              const Arguments&... arguments) {
  const PrintArgument list[] = {arguments..., {}};
  FailAssertion("assertion", condition, format, list, sizeof...(arguments), site);
}

template <typename Condition, typename... Message>
constexpr void Assert(Site site, const char* condition, const Condition& holds,
                      const Message&... message) {
  if (!holds) FailWith(site, condition, message...);
}

}  // namespace ascend_sim

#define ascendc_assert(...) ::ascend_sim::Assert(::ascend_sim::Site(), #__VA_ARGS__, __VA_ARGS__)
#undef assert
#ifdef NDEBUG
#define assert(...)
#else
#define assert ascendc_assert
#endif

namespace AscendC {

template <typename... Arguments>
void printf(const char* fmt, const Arguments&... arguments) {
  const ascend_sim::PrintArgument list[] = {arguments..., {}};
  ascend_sim::Print(fmt, list, sizeof...(arguments));
}

template <typename... Arguments>
void PRINTF(const char* fmt, const Arguments&... arguments) {
  AscendC::printf(fmt, arguments...);
}

inline void Trap(ascend_sim::Site site = ascend_sim::Site()) {
  ascend_sim::FailAssertion("Trap", nullptr, "", nullptr, 0, site);
}

template <template <typename> class Tensor, typename T>
void DumpTensor(const Tensor<T>& tensor, uint32_t desc, uint32_t dumpSize,
                ascend_sim::Site site = ascend_sim::Site()) {
  ascend_sim::Dump(tensor, desc, dumpSize, site);
}

template <template <typename> class Tensor, typename T>
void DumpTensor(const Tensor<T>& tensor, uint32_t desc, uint32_t dumpSize, const ShapeInfo&,
                ascend_sim::Site site = ascend_sim::Site()) {
  ascend_sim::Dump(tensor, desc, dumpSize, site);
}

template <template <typename> class Tensor, typename T>
void DumpAccChkPoint(const Tensor<T>& tensor, uint32_t index, uint32_t countOff, uint32_t dumpSize,
                     ascend_sim::Site site = ascend_sim::Site()) {
  ascend_sim::Dump(tensor[countOff], index, dumpSize, site);
}

}  // namespace AscendC
