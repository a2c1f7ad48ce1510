// What device code has in place of the standard library.
#pragma once

#include "ascend_sim/language.h"

namespace AscendC {
namespace Std {

using std::add_const, std::add_const_t, std::add_cv, std::add_cv_t, std::add_volatile,
    std::add_volatile_t, std::add_lvalue_reference, std::add_lvalue_reference_t,
    std::add_rvalue_reference, std::add_rvalue_reference_t, std::add_pointer, std::add_pointer_t;
using std::bool_constant, std::false_type, std::integral_constant, std::true_type;
using std::conditional, std::conditional_t, std::enable_if, std::enable_if_t;
using std::is_array, std::is_array_v, std::is_base_of, std::is_base_of_v, std::is_const,
    std::is_const_v, std::is_convertible, std::is_convertible_v, std::is_integral,
    std::is_integral_v, std::is_pointer, std::is_pointer_v, std::is_reference, std::is_reference_v,
    std::is_same, std::is_same_v, std::is_void, std::is_void_v;
using std::remove_const, std::remove_const_t, std::remove_cv, std::remove_cv_t, std::remove_pointer,
    std::remove_pointer_t, std::remove_reference, std::remove_reference_t, std::remove_volatile,
    std::remove_volatile_t;

template <typename T>
using remove_cvref_t = remove_cv_t<remove_reference_t<T>>;
template <size_t value>
using Int = integral_constant<size_t, value>;

template <typename T, typename... Choices>
inline constexpr bool is_one_of_v = (is_same_v<T, Choices> || ...);
template <typename T>
inline constexpr bool is_floating_point_v =
    std::is_floating_point_v<T> || is_one_of_v<remove_cv_t<T>, half, bfloat16_t>;
template <typename T>
struct is_floating_point : bool_constant<is_floating_point_v<T>> {};

template <typename T, typename U>
constexpr T min(const T& a, const U& b) {
  static_assert(is_same_v<T, U>, "both arguments must have one type");
  return a < b ? a : b;
}
template <typename T, typename U>
constexpr T max(const T& a, const U& b) {
  static_assert(is_same_v<T, U>, "both arguments must have one type");
  return a > b ? a : b;
}
template <typename T>
T abs(const T value) {
  return ::abs(value);
}
template <typename T>
T sqrt(const T value) {
  return ::sqrt(value);
}

template <typename T, T... values>
struct IntegerSequence {
  static constexpr size_t size() { return sizeof...(values); }
};
template <size_t... indices>
using index_sequence = IntegerSequence<size_t, indices...>;
template <size_t count, size_t... indices>
struct CountDown : CountDown<count - 1, count - 1, indices...> {};
template <size_t... indices>
struct CountDown<0, indices...> {
  using type = index_sequence<indices...>;
};
template <size_t count>
using make_index_sequence = typename CountDown<count>::type;

// Not <tuple>, which would add a third to the time that a small kernel takes to compile.
template <typename... Types>
class tuple {};
template <typename First, typename... Rest>
class tuple<First, Rest...> {
 public:
  constexpr tuple() : first(), rest() {}
  constexpr tuple(const First& first, const Rest&... rest) : first(first), rest(rest...) {}
  First first;
  tuple<Rest...> rest;
};

template <typename... Types>
constexpr tuple<Types...> make_tuple(Types... values) {
  return {values...};
}
template <typename... Types>
constexpr tuple<Types&...> tie(Types&... values) {
  return {values...};
}
template <size_t index, typename Tuple, typename = decltype(remove_reference_t<Tuple>::rest)>
constexpr auto& get(Tuple&& values) {
  if constexpr (index == 0) {
    return values.first;
  } else {
    return get<index - 1>(values.rest);
  }
}

template <typename Tuple>
struct tuple_size;
template <typename... Types>
struct tuple_size<tuple<Types...>> : Int<sizeof...(Types)> {};
template <typename Tuple>
inline constexpr size_t tuple_size_v = tuple_size<remove_cv_t<Tuple>>::value;
template <size_t index, typename Tuple>
struct tuple_element : tuple_element<index - 1, decltype(Tuple::rest)> {};
template <typename Tuple>
struct tuple_element<0, Tuple> {
  using type = decltype(Tuple::first);
};

}  // namespace Std

template <typename T, typename U>
struct IsSameType : std::is_same<T, U> {};
template <bool condition, typename T, typename U>
struct Conditional : std::conditional<condition, T, U> {};
template <typename T, typename... Choices>
constexpr bool SupportType() {
  return Std::is_one_of_v<T, Choices...>;
}

}  // namespace AscendC
