// The operators that have Ascend kernels. Each registers itself, and the bindings find it by name.
#pragma once

#include <functional>
#include <type_traits>

#include "ascend/host/executor.h"
#include "core/definition.h"

namespace ascend_ops {

// A call that the definition and the kernels both accept.
struct AcceptedCall {
  Results results;
  std::function<void(Executor&, const Outputs&)> plan;  // not all outputs are empty
};

// A definition with `kWritesViews` takes any view for `out` in a chain, and checks it itself.
template <typename Definition, typename = void>
inline constexpr bool kWritesViewsIn = false;
template <typename Definition>
inline constexpr bool kWritesViewsIn<Definition, std::enable_if_t<Definition::kWritesViews>> = true;

class AscendOperator {
 public:
  // Define one at namespace scope. `check_limits` refuses what the kernels cannot take, and `plan`
  // adds their launches. `label` is the operator's name in profiles.
  template <typename Definition>
  AscendOperator(const char* label, void (*check_limits)(const Definition&, const Results&),
                 void (*plan)(Executor&, Definition, const Outputs&))
      : name(Definition::kName),
        label(label),
        writes_views(kWritesViewsIn<Definition>),
        accept([=](const Arguments& arguments) {
          CheckedCall<Definition> checked(arguments);
          check_limits(checked.call, checked.results);
          return AcceptedCall{std::move(checked.results),
                              [plan, call = std::move(checked.call)](
                                  Executor& executor, const Outputs& outputs) mutable {
                                plan(executor, std::move(call), outputs);
                              }};
        }) {
    Register();
  }

  static const AscendOperator& Named(const char* name);

  const char* const name;
  const char* const label;
  const bool writes_views;
  const std::function<AcceptedCall(const Arguments&)> accept;

 private:
  void Register() const;
};

inline constexpr std::initializer_list<DType> kFloatDTypes = {DType::kFloat16, DType::kBFloat16,
                                                              DType::kFloat32};

void RequireDType(const char* name, DType dtype, std::initializer_list<DType> allowed);

// For a tensor that is only copied.
void RequireMovable(const TensorView& tensor);

}  // namespace ascend_ops
