// What the code that load_kernel() adds to a user's source calls: it describes a kernel's
// parameters to Python, and unpacks their values. bisheng compiles this too, as host code.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace ascend_ops_glue {

// Called for each type, and then one level deeper for each of its parts. The kinds are those of
// ascend_ops/_kernels/arguments.py.
using Emit = void (*)(int depth, const char* name, const char* kind, uint64_t offset,
                      uint64_t bytes);

// `Names` has the types Half and BFloat16, and Each(visit), which gives each name that may be a
// field's with a function from a struct's address to that member, if there is one.
template <typename Names, typename T>
constexpr const char* KindOf() {
  if constexpr (std::is_same_v<T, typename Names::BFloat16>) {
    return "bfloat";
  } else if constexpr (std::is_same_v<T, typename Names::Half> || std::is_floating_point_v<T>) {
    return "float";
  } else if constexpr (std::is_enum_v<T>) {
    return KindOf<Names, std::underlying_type_t<T>>();
  } else if constexpr (std::is_integral_v<T>) {
    return std::is_same_v<T, bool> ? "bool" : std::is_signed_v<T> ? "int" : "uint";
  } else if constexpr (std::is_pointer_v<T>) {
    return "pointer";
  } else {
    return std::is_array_v<T> ? "array" : "struct";
  }
}

template <typename Names, typename T>
void Describe(Emit emit, int depth, const char* name, uint64_t offset) {
  constexpr const char* kind = KindOf<Names, T>();
  emit(depth, name, kind, offset, sizeof(T));
  if constexpr (std::is_array_v<T>) {
    Describe<Names, std::remove_cv_t<std::remove_extent_t<T>>>(emit, depth + 1, "", 0);
  } else if constexpr (std::is_pointer_v<T>) {
    using Element = std::remove_cv_t<std::remove_pointer_t<T>>;
    if constexpr (KindOf<Names, Element>()[0] != 's') {  // which may be void, or incomplete
      Describe<Names, Element>(emit, depth + 1, "", 0);
    }
  } else if constexpr (kind[0] == 's') {
    Names::Each([=](const char* field, auto member_of) {
      if constexpr (std::is_invocable_v<decltype(member_of), T*>) {
        if constexpr (std::is_member_object_pointer_v<decltype(member_of((T*)nullptr))>) {
          alignas(T) static char bytes[sizeof(T)];
          T* object = reinterpret_cast<T*>(bytes);
          auto* member = &(object->*member_of(object));
          Describe<Names, std::remove_cv_t<std::remove_pointer_t<decltype(member)>>>(
              emit, depth + 1, field, (const char*)member - bytes);
        }
      }
    });
  }
}

template <typename Names, typename... Parameters>
void DescribeParameters(void (*)(Parameters...), [[maybe_unused]] Emit emit) {
  (Describe<Names, std::decay_t<Parameters>>(emit, 0, "", 0), ...);
}

// Values lie one after another, with nothing between them.
template <size_t index, typename First, typename... Rest>
auto Unpack(void (*)(First, Rest...), const char* values) {
  using T = std::decay_t<First>;
  if constexpr (index > 0) {
    return Unpack<index - 1>(static_cast<void (*)(Rest...)>(nullptr), values + sizeof(T));
  } else {
    alignas(T) char bytes[sizeof(T)];
    __builtin_memcpy(bytes, values, sizeof(T));
    return *reinterpret_cast<T*>(bytes);
  }
}

}  // namespace ascend_ops_glue
