// Plans a chain once, with stand-ins for its tensors' addresses, and remembers the executor.
#include <cstring>
#include <deque>
#include <iomanip>
#include <map>
#include <mutex>

#include "ascend/host/current_chip.h"
#include "ascend/host/operators.h"
#include "bindings/aclnn/descriptors.h"
#include "bindings/aclnn/planned.h"
#include "private/ascend_ops_chain.h"

namespace ascend_ops {
namespace {

constexpr int64_t kArena = -1;
// Plans take a few KiB for each step. A large network has some hundreds.
constexpr size_t kMaxRememberedSteps = 16384;

struct Slots {
  std::vector<aclnnAscendOpsSlot> all;
  int64_t input_count;
};

class ChainPlanner {
 public:
  ChainPlanner(const char* text, const Slots& slots) : text_(text), slots_(slots) {}

  std::shared_ptr<const Executor> Plan() {
    const auto executor = std::make_shared<Executor>();
    const int64_t whole_bytes = Number();
    if (whole_bytes < 0 || whole_bytes >= kMaxSlotBytes) {
      Refuse("arena_bytes must be in [0, ", kMaxSlotBytes, "), got ", whole_bytes);
    }
    for (int64_t step = 0, count = Number(); step < count; ++step) {
      const std::string name = String();
      try {
        arena_bytes_ = Number();
        if (arena_bytes_ < 0 || arena_bytes_ > whole_bytes) {
          Refuse("busy_bytes must be in [0, ", whole_bytes, "], got ", arena_bytes_);
        }
        executor->BeginStep(arena_bytes_);
        PlanStep(AscendOperator::Named(name.c_str()), *executor);
      } catch (Failure& failure) {
        failure.message = Text("step ", step, " (", name, "): ", failure.message);
        throw;
      }
    }
    return executor;
  }

 private:
  struct View {
    int64_t slot;
    TensorView tensor;
  };

  // An argument, and all that it can point to.
  struct Given {
    std::string name, text;
    Sizes integers;
    View view;
  };

  void PlanStep(const AscendOperator& op, Executor& executor) {
    const View out_view = ReadView();
    std::deque<Given> given;
    std::vector<aclnnAscendOpsArgument> arguments;
    for (int64_t left = Number(); left > 0; --left) {
      arguments.push_back(ReadArgument(given.emplace_back()));
    }
    std::vector<TensorView> tensors;
    const Arguments::TensorReader read = [&](const void* view, const char* name) {
      return tensors.emplace_back(Placed(*static_cast<const View*>(view), name));
    };
    const AcceptedCall call = op.accept({arguments.data(), arguments.size(), read});
    if (call.results.size() != 1) Refuse("a step must have one result, got ", call.results.size());

    const TensorView out = Placed(out_view, "out");
    if (out_view.slot != kArena && out_view.slot < slots_.input_count) {
      Refuse("out must lie in an output or the arena, got input ", out_view.slot);
    }
    RequireHolds(out, call.results[0]);
    if (!op.writes_views) RequireContiguousAndApart(out, tensors);
    if (out.Elems() > 0) call.plan(executor, {out});
  }

  TensorView Placed(const View& view, const char* name) const {
    const int64_t count = slots_.all.size();
    if (view.slot < kArena || view.slot >= count) {
      Refuse(name, "'s slot must be the arena or below ", count, ", got ", view.slot);
    }
    TensorView tensor = view.tensor;
    tensor.name = name;
    const int64_t offset_bytes = tensor.address.offset_bytes;
    const int64_t span_bytes = CheckLayout(tensor, offset_bytes);
    if (span_bytes == 0) return tensor;

    const auto [data, bytes] =
        view.slot == kArena ? aclnnAscendOpsSlot{nullptr, arena_bytes_} : slots_.all[view.slot];
    if (offset_bytes > bytes - span_bytes) {
      Refuse(name, " must lie inside the ", bytes, " bytes of ",
             view.slot == kArena ? "the arena" : Text("slot ", view.slot), ", got ", span_bytes,
             " bytes at offset ", offset_bytes);
    }
    if ((LineOffset(data) + offset_bytes) % tensor.elem_bytes != 0) {
      Refuse(name, " must start at a multiple of ", tensor.elem_bytes, " bytes, got offset ",
             offset_bytes);
    }
    if (view.slot != kArena) tensor.address.base = StandIn(view.slot, data);
    return tensor;
  }

  aclnnAscendOpsArgument ReadArgument(Given& given) {
    aclnnAscendOpsArgument argument{};
    argument.name = (given.name = String()).c_str();
    argument.kind = Number();
    if (argument.kind == ASCEND_OPS_ARGUMENT_TENSOR) {
      argument.tensor = &(given.view = ReadView());
      return argument;
    }
    argument.dtype = Number();
    argument.integer = Number();
    const int64_t real_bits = Number();
    std::memcpy(&argument.real, &real_bits, sizeof real_bits);
    argument.integers = (given.integers = List()).data();
    argument.count = given.integers.size();
    argument.text = (given.text = String()).c_str();
    return argument;
  }

  View ReadView() {
    View view{Number(), {}};
    view.tensor.address.offset_bytes = Number();
    view.tensor.dtype = static_cast<DType>(Number());
    view.tensor.sizes = List();
    view.tensor.strides = List();
    return view;
  }

  Sizes List() {
    Sizes values;
    for (int64_t left = Number(); left > 0; --left) values.push_back(Number());
    return values;
  }

  int64_t Number() {
    int64_t value = 0;
    if (!(text_ >> value)) Refuse("the text must have a 64-bit integer, and has none");
    return value;
  }

  std::string String() {
    std::string value;
    if (!(text_ >> std::quoted(value))) Refuse("the text must have a string, and has none");
    return value;
  }

  std::istringstream text_;
  const Slots& slots_;
  int64_t arena_bytes_ = 0;  // the part that is busy during this step
};

// All but the text that a plan can depend on.
Sizes KeyOf(const Slots& slots) {
  const Chip chip = CurrentChip();
  Sizes key = {reinterpret_cast<intptr_t>(chip.name), chip.cube_cores, chip.vector_cores,
               static_cast<int64_t>(chip.l2_bytes), slots.input_count};
  for (const auto& [data, bytes] : slots.all) key.insert(key.end(), {LineOffset(data), bytes});
  return key;
}

std::shared_ptr<const Executor> RememberedPlan(const char* text, const Slots& slots) {
  static std::mutex mutex;
  static std::map<std::string, std::map<Sizes, std::shared_ptr<const Executor>>, std::less<>> plans;
  static size_t steps = 0;

  Sizes key = KeyOf(slots);
  std::unique_lock lock(mutex);
  if (const auto chain = plans.find(std::string_view(text)); chain != plans.end()) {
    if (const auto plan = chain->second.find(key); plan != chain->second.end()) return plan->second;
  }
  lock.unlock();  // so that a search holds up no other thread
  std::shared_ptr<const Executor> executor = ChainPlanner(text, slots).Plan();
  lock.lock();
  if (steps > kMaxRememberedSteps) plans.clear(), steps = 0;
  steps += 1 + executor->step_launches().size();
  return plans[text][std::move(key)] = std::move(executor);
}

}  // namespace
}  // namespace ascend_ops

using namespace ascend_ops;

aclnnStatus aclnnAscendOpsChainGetWorkspaceSize(const char* text, const aclnnAscendOpsSlot* slots,
                                                uint64_t slotCount, uint64_t inputCount,
                                                uint64_t* workspaceSize, aclOpExecutor** executor) {
  return Guarded("chain", [&] {
    NotNull(executor, "executor") = nullptr;
    NotNull(workspaceSize, "workspaceSize") = 0;
    if (slotCount > kMaxChainSlots) {
      Refuse("there must be at most ", kMaxChainSlots, " inputs and outputs, got ", slotCount);
    }
    const Slots given{{&NotNull(slots, "slots"), slots + slotCount},
                      static_cast<int64_t>(inputCount)};
    std::vector<uint8_t*> addresses;
    for (const auto& [data, bytes] : given.all) {
      if (bytes > 0) NotNull(static_cast<uint8_t*>(data), "a tensor's data");
      addresses.push_back(static_cast<uint8_t*>(data));
    }
    auto* planned =
        new Planned{"chain", "aclnnAscendOpsChain", RememberedPlan(&NotNull(text, "text"), given),
                    std::move(addresses)};
    *workspaceSize = planned->executor->workspace_bytes();
    *executor = planned->handle();
  });
}

uint64_t aclnnAscendOpsChainLaunchCount(aclOpExecutor* executor, uint64_t step) {
  const Sizes& counts = Planned::From(executor)->executor->step_launches();
  return step < counts.size() ? counts[step] : 0;
}
