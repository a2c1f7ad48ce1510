// Each core has a block of 32 B in GM, which the others poll with copies.
#include "sim/include/ascendc/gm_sync.h"

#include "sim/core/call.h"
#include "sim/include/ascendc/data_copy.h"
#include "sim/include/ascendc/sync.h"
#include "sim/include/ascendc/system.h"

namespace ascend_sim {
namespace {

constexpr uint64_t kWordsEach = kBlockBytes / sizeof(int32_t);

class Slots {
 public:
  // UB must hold `ub_slots` blocks, as the vendor's pages ask.
  Slots(const char* name, SyncSpace space, uint64_t ub_slots, Site site)
      : space_(space), site_(site) {
    Call call(name, site);
    call.RequirePlace({"ubWorkspace", space.ub}, {Buffer::UB});
    call.Read({"ubWorkspace", space.ub}, {0, ub_slots * kBlockBytes});
    Barrier(PIPE_ALL, site);
  }

  int32_t Load(uint64_t slot) const {
    CopyElements(space_.ub, Advanced(space_.gm, slot * kWordsEach), kWordsEach, site_);
    Barrier(PIPE_ALL, site_);
    const int32_t value = LoadScalar(space_.ub, site_);
    Barrier(PIPE_ALL, site_);
    return value;
  }

  void Store(uint64_t slot, int32_t value) const {
    for (uint64_t i = 0; i < kWordsEach; ++i)
      StoreScalar(Advanced(space_.ub, i), i ? 0 : value, site_);
    Barrier(PIPE_ALL, site_);
    CopyElements(Advanced(space_.gm, slot * kWordsEach), space_.ub, kWordsEach, site_);
    Barrier(PIPE_ALL, site_);
  }

 private:
  SyncSpace space_;
  Site site_;
};

bool IsCube() { return Query(CoreProperty::kIsCube); }

// The block after the cores' own, in UB, counts this core's turns.
TensorRef TurnCount(SyncSpace space) {
  return Advanced(space.ub, AscendC::GetBlockNum() * kWordsEach);
}

int32_t OwnTurn(SyncSpace space, Site site) {
  return LoadScalar(TurnCount(space), site) * AscendC::GetBlockNum() + AscendC::GetBlockIdx();
}

}  // namespace

void FlipFlag(const char* name, SyncSpace space, bool vector_cores_only, int32_t block,
              int32_t event, int32_t value, Site site) {
  if (IsCube()) return;
  const int64_t cores = AscendC::GetBlockNum() * (vector_cores_only ? 1 : 2);
  Call(name, site).RequireRange("blockIdx", block, 0, cores - 1);
  Call(name, site).RequireRange("eventID", event, 0, INT32_MAX);
  const Slots slots(name, space, 1, site);
  while (slots.Load(cores * event + block) != 1 - value) continue;
  slots.Store(cores * event + block, value);
}

void MeetInGm(SyncSpace space, bool vector_cores_only, int32_t cores, Site site) {
  if (IsCube()) return;
  const int64_t all = AscendC::GetBlockNum() * (vector_cores_only ? 1 : AscendC::GetSubBlockNum());
  const int64_t own = Query(vector_cores_only ? CoreProperty::kBlock : CoreProperty::kIndex);
  Call("SyncAll", site).RequireRange("usedCores", cores, 0, all);
  if (cores == 0) cores = all;
  const Slots slots("SyncAll", space, cores, site);
  const int32_t round = slots.Load(own) + 1;
  slots.Store(own, round);
  for (int core = 0; core < cores; ++core) {
    while (slots.Load(core) < round) continue;
  }
}

// Block 0 clears the first slot, which then counts the turns that have ended.
void StartTurns(SyncSpace space, Site site) {
  if (IsCube()) return;
  const int64_t cores = AscendC::GetBlockNum();
  Call("InitDetermineComputeWorkspace", site)
      .RequireSupport(AscendC::GetSubBlockNum() == 1, "a block must have one vector core");
  const Slots slots("InitDetermineComputeWorkspace", space, cores + 1, site);
  StoreScalar(TurnCount(space), 0, site);
  if (AscendC::GetBlockIdx() == 0) slots.Store(0, 0);
}

void AwaitTurn(SyncSpace space, Site site) {
  if (IsCube()) return;
  const Slots slots("WaitPreBlock", space, AscendC::GetBlockNum() + 1, site);
  const int32_t due = OwnTurn(space, site);
  while (slots.Load(0) != due) continue;
}

void EndTurn(SyncSpace space, Site site) {
  if (IsCube()) return;
  const Slots slots("NotifyNextBlock", space, AscendC::GetBlockNum() + 1, site);
  slots.Store(0, OwnTurn(space, site) + 1);
  StoreScalar(TurnCount(space), LoadScalar(TurnCount(space), site) + 1, site);
}

}  // namespace ascend_sim
