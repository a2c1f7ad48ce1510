// Plans each of a model's chains once, and runs its steps in turn.
#include <cstring>

#include "bindings/cpu/library.h"
#include "cpu/layer.h"
#include "cpu/memory.h"

namespace ascend_ops::cpu {

// The linker defines the ends of the table.
extern "C" __attribute__((visibility("hidden"))) const Layer __start_ascend_cpu_layers[],
    __stop_ascend_cpu_layers[];

namespace {

// Plans take a few KiB for each step. A large network has some hundreds.
constexpr size_t kMaxRememberedSteps = 16384;
constexpr int64_t kMostKeptArenaBytes = 512 << 20;

struct PlannedChain {
  int instruction_set;
  Sizes slot_bytes;
  int64_t arena_bytes = 0;
  std::vector<LayerRun> steps = {};
};

const Layer& LayerNamed(const char* name, const char* set) {
  for (const Layer* each = __start_ascend_cpu_layers; each != __stop_ascend_cpu_layers; ++each) {
    if (!std::strcmp(each->name, name) && !std::strcmp(each->instruction_set, set)) return *each;
  }
  Refuse("there is no such layer on the CPU");
}

}  // namespace

class Chains {
 public:
  void Run(const char* text, const ChainSlot* slots, int count, int input_count, int threads) {
    PlannedChain wanted{ascend_cpu_selected(), {}};
    std::vector<uint8_t*> addresses;
    for (const ChainSlot* slot = slots; slot < slots + count; ++slot) {
      if (slot->bytes > 0) NotNull(static_cast<uint8_t*>(slot->data), "a tensor's data");
      addresses.push_back(static_cast<uint8_t*>(slot->data));
      wanted.slot_bytes.push_back(slot->bytes);
      if (slot >= slots + input_count) AdviseHugePages(slot->data, slot->bytes);
    }
    const std::shared_ptr<const PlannedChain> chain = Planned(text, std::move(wanted), input_count);
    const Scratch arena(chain->arena_bytes, arena_keeper_);
    addresses.push_back(Arena(arena.data()).Take<uint8_t>(chain->arena_bytes));
    for (const LayerRun& step : chain->steps) step({addresses.data(), threads});
  }

 private:
  std::shared_ptr<const PlannedChain> Planned(const char* text, PlannedChain chain,
                                              int input_count) {
    const std::lock_guard lock(mutex_);
    const auto found = plans_.find(std::string_view(text));
    if (found != plans_.end() && found->second->instruction_set == chain.instruction_set &&
        found->second->slot_bytes == chain.slot_bytes) {
      return found->second;
    }
    ChainSlots slots{{}, input_count, StandIn(chain.slot_bytes.size(), nullptr)};
    for (const int64_t bytes : chain.slot_bytes) slots.all.push_back({nullptr, bytes});
    const char* const set = ascend_cpu_instruction_set(chain.instruction_set);
    chain.arena_bytes = ReadChain(text, slots, [&](const ChainStep& step) {
      if (LayerRun run = LayerNamed(step.name, set).plan(step, store_)) {
        chain.steps.push_back(std::move(run));
      }
    });
    if (steps_ > kMaxRememberedSteps) plans_.clear(), steps_ = 0;
    steps_ += 1 + chain.steps.size();
    return plans_[text] = std::make_shared<PlannedChain>(std::move(chain));
  }

  FrozenStore store_;
  ScratchKeeper arena_keeper_{kMostKeptArenaBytes};
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<const PlannedChain>, std::less<>> plans_;
  size_t steps_ = 0;
};

Chains* ascend_cpu_new_chains() { return new Chains; }

void ascend_cpu_delete_chains(Chains* chains) { delete chains; }

int32_t ascend_cpu_run_chain(Chains* chains, const char* text, const ChainSlot* slots, int count,
                             int input_count, int threads) {
  return Guarded("chain", [&] { chains->Run(text, slots, count, input_count, threads); });
}

}  // namespace ascend_ops::cpu
