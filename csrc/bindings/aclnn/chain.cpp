// Plans a chain once, with stand-ins for its tensors' addresses, and remembers the executor.
//
// A plan holds for one chip, the cores that the stream may use and the tensors' alignments. The
// process remembers up to 16,384 layers in all.
#include <map>
#include <mutex>

#include "ascend/host/current_chip.h"
#include "ascend/host/operators.h"
#include "bindings/aclnn/planned.h"
#include "private/ascend_ops_chain.h"

namespace ascend_ops {
namespace {

// Plans take a few KiB for each step. A large network has some hundreds.
constexpr size_t kMaxRememberedSteps = 16384;

std::shared_ptr<const Executor> Plan(const char* text, const ChainSlots& slots) {
  const auto executor = std::make_shared<Executor>();
  ReadChain(text, slots, [&](const ChainStep& step) {
    executor->BeginStep(step.busy_bytes);
    const AscendOperator& op = AscendOperator::Named(step.name);
    const AcceptedCall call = op.accept(step.arguments);
    const TensorView out = step.out(call.results, op.writes_views);
    if (out.Elems() > 0) call.plan(*executor, {out});
  });
  return executor;
}

// All but the text that a plan can depend on.
Sizes KeyOf(const ChainSlots& slots) {
  const Chip chip = CurrentChip();
  Sizes key = {reinterpret_cast<intptr_t>(chip.name), chip.cube_cores, chip.vector_cores,
               static_cast<int64_t>(chip.l2_bytes), slots.input_count};
  for (const auto& [data, bytes] : slots.all) key.insert(key.end(), {LineOffset(data), bytes});
  return key;
}

std::shared_ptr<const Executor> RememberedPlan(const char* text, const ChainSlots& slots) {
  static std::mutex mutex;
  static std::map<std::string, std::map<Sizes, std::shared_ptr<const Executor>>, std::less<>> plans;
  static size_t steps = 0;

  Sizes key = KeyOf(slots);
  std::unique_lock lock(mutex);
  if (const auto chain = plans.find(std::string_view(text)); chain != plans.end()) {
    if (const auto plan = chain->second.find(key); plan != chain->second.end()) return plan->second;
  }
  lock.unlock();  // so that a search holds up no other thread
  std::shared_ptr<const Executor> executor = Plan(text, slots);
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
    ChainSlots given{{}, static_cast<int64_t>(inputCount)};
    std::vector<uint8_t*> addresses;
    for (uint64_t i = 0; i < slotCount; ++i) {
      const auto [data, bytes] = (&NotNull(slots, "slots"))[i];
      given.all.push_back({data, bytes});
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
