// Plans each of a model's chains once, and runs its steps in turn.
#include <cstring>

#include "bindings/cpu/library.h"
#include "cpu/layer.h"
#include "cpu/memory.h"
#include "cpu/threads.h"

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

void RunSteps(const PlannedChain& chain, int64_t first, int64_t end, const ChainRun& run) {
  for (int64_t step = first; step < end; ++step) {
    if (chain.steps[step]) chain.steps[step](run);
  }
}

// Each thread takes whole images, in a room of its own, and then all share those that are left.
void RunStretch(const PlannedChain& chain, const Stretch& stretch,
                const std::vector<uint8_t*>& addresses, int64_t image_bytes, int threads) {
  const auto run = [&](Range images, int64_t room, int its_threads) {
    std::vector<uint8_t*> own = addresses;
    uint8_t*& rooms = own[own.size() - 2];
    rooms = reinterpret_cast<uint8_t*>(reinterpret_cast<intptr_t>(rooms) +
                                       (room - images.begin) * image_bytes);
    RunSteps(chain, stretch.first_step, stretch.end_step, {own.data(), its_threads, images});
  };
  const int64_t left = stretch.images % threads, whole = stretch.images - left;
  std::vector<std::exception_ptr> failures(threads);
  ParallelFor(threads, threads, whole, [&](int64_t image, int worker) {
    try {
      run({image, 1}, worker, 1);
    } catch (...) {
      failures[worker] = std::current_exception();
    }
  });
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
  if (left > 0) run({whole, left}, 0, threads);
}

}  // namespace

class Chains {
 public:
  void Run(const char* text, const ChainShape& shape, const int64_t* slot_bytes,
           const Stretch* stretches, uint8_t* const* slots, int threads) {
    PlannedChain wanted{ascend_cpu_selected(), Sizes(slot_bytes, slot_bytes + shape.slot_count)};
    std::vector<uint8_t*> addresses(slots, slots + shape.slot_count);
    for (int64_t i = 0; i < shape.slot_count; ++i) {
      if (slot_bytes[i] > 0) NotNull(slots[i], "a tensor's data");
      if (i >= shape.input_count && i < shape.input_count + shape.output_count)
        AdviseHugePages(slots[i], slot_bytes[i]);
    }
    const Stretch* const last = stretches + shape.stretch_count;
    int64_t images = 0;
    for (const Stretch* each = stretches; each < last; ++each)
      images = std::max(images, each->images);
    wanted.slot_bytes.push_back(images * shape.image_bytes);
    const std::shared_ptr<const PlannedChain> chain =
        Planned(text, std::move(wanted), shape.input_count);

    const int64_t rooms_bytes = std::min<int64_t>(images, threads) * shape.image_bytes;
    const Scratch memory(rooms_bytes + chain->arena_bytes, arena_keeper_);
    uint8_t* const rooms = Arena(memory.data()).Take<uint8_t>(rooms_bytes + chain->arena_bytes);
    addresses.insert(addresses.end(), {rooms, rooms + rooms_bytes});
    int64_t step = 0;
    for (; stretches < last; step = stretches++->end_step) {
      RunSteps(*chain, step, stretches->first_step, {addresses.data(), threads});
      RunStretch(*chain, *stretches, addresses, shape.image_bytes, threads);
    }
    RunSteps(*chain, step, chain->steps.size(), {addresses.data(), threads});
  }

 private:
  std::shared_ptr<const PlannedChain> Planned(const char* text, PlannedChain chain,
                                              int64_t input_count) {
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
      chain.steps.push_back(LayerNamed(step.name, set).plan(step, store_));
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

int32_t ascend_cpu_run_chain(Chains* chains, const char* text, const ChainShape* shape,
                             const int64_t* slot_bytes, const Stretch* stretches,
                             uint8_t* const* slots, int threads) {
  return Guarded("chain",
                 [&] { chains->Run(text, *shape, slot_bytes, stretches, slots, threads); });
}

}  // namespace ascend_ops::cpu
