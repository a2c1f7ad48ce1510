// The pipes of one core that wait for a flag which a later call has yet to set.
//
// The scalar unit only queues a WaitFlag and goes on, so its SetFlag may follow it. The simulator
// still runs every call at once. That gives a chip's result unless a call that a chip holds back
// shares bytes with one that overtakes it.
#pragma once

#include <array>
#include <bitset>
#include <map>
#include <optional>
#include <string>

#include "sim/core/findings.h"

namespace ascend_sim {

class HeldPipes {
 public:
  struct Fault {
    FindingKind kind;
    std::string message;
  };

  bool IsEmpty() const { return waits_.empty(); }
  bool Awaits(const SyncDetail& flag) const { return waits_.count(KeyOf(flag)) > 0; }

  // Takes each instruction from the first such wait on. A set learns which pipes it releases.
  std::optional<Fault> Follow(Instruction& now, Findings& findings);
  // For a core that can no longer set any of the flags.
  Fault Deadlock() const { return DeadlockAt(FirstOf(Keys().set())); }

 private:
  using Keys = std::bitset<512>;

  struct Wait {
    Instruction instruction;
    uint64_t number;
    int queued = 0;                         // on its own pipe, behind it
    std::optional<Site> signalled_at = {};  // a held call whose signal others got too early
  };
  struct HeldOperand {
    Keys behind;
    Site site;
    Operand operand;
  };

  static int KeyOf(const SyncDetail& flag) {
    return (flag.source * 8 + flag.destination) * 8 + flag.id;
  }
  static Fault DeadlockAt(const Wait& wait);
  const Wait& FirstOf(const Keys& keys) const;
  std::optional<Fault> Release(Instruction& set, Findings& findings);
  std::optional<Fault> CheckOvertaking(const Instruction& now) const;

  uint64_t wait_count_ = 0;
  std::map<int, Wait> waits_;
  std::array<Keys, kPipeCount> pipes_;  // the waits that hold each
  std::map<int, Keys> raised_flags_;    // the same for flags that a held pipe has been told to set
  std::vector<HeldOperand> operands_;
};

}  // namespace ascend_sim
