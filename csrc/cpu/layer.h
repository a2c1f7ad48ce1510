// How an operator offers a step of a chain. It is planned once, and then run with new addresses.
#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "core/chain_reader.h"
#include "cpu/kernel.h"
#include "cpu/types.h"

namespace ascend_ops::cpu {

// What layers keep of an optimised model's weights. All its chains and threads share it.
class FrozenStore {
 public:
  // The same weights have the same number, and the same T.
  template <typename T>
  T* Get(int64_t weights, int64_t part) {
    const std::lock_guard lock(mutex_);
    std::shared_ptr<void>& held = held_[{weights, part}];
    if (!held) held = std::make_shared<T>();
    return static_cast<T*>(held.get());
  }

 private:
  std::mutex mutex_;
  std::map<std::pair<int64_t, int64_t>, std::shared_ptr<void>> held_;
};

struct ChainRun {
  uint8_t* const* slots;
  int threads;
  Range images = {};  // unless empty, a layer of images computes only these

  // Turns a pointer into a stand-in, or null, into the real one.
  template <typename T>
  void Resolve(T*& pointer) const {
    const auto address = reinterpret_cast<intptr_t>(pointer);
    if (address == 0) return;
    pointer = reinterpret_cast<T*>(slots[address / kMaxSlotBytes - 1] + address % kMaxSlotBytes);
  }
};

using LayerRun = std::function<void(const ChainRun&)>;

struct alignas(32) Layer {
  const char* name;
  const char* instruction_set;
  LayerRun (*plan)(const ChainStep& step, FrozenStore& store);  // empty if out is
};

template <typename Definition, bool kWritesViews,
          LayerRun (*kPlan)(const Definition&, const TensorView& out, FrozenStore&)>
LayerRun PlanChecked(const ChainStep& step, FrozenStore& store) {
  const CheckedCall<Definition> checked(step.arguments);
  const TensorView out = step.out(checked.results, kWritesViews);
  return out.Elems() > 0 ? kPlan(checked.call, out, store) : LayerRun();
}

}  // namespace ascend_ops::cpu

// As ASCEND_OPS_CPU_KERNEL, in a table of its own.
#define ASCEND_OPS_CPU_LAYER(Definition, writes_views, function)                        \
  __attribute__((used, section("ascend_cpu_layers")))                                   \
  const Layer k##function = {Definition::kName, ASCEND_OPS_QUOTE_VALUE(ASCEND_OPS_ISA), \
                             PlanChecked<Definition, writes_views, function>}
