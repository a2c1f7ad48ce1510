// One launch in progress: schedules its cores and carries flags between them.
//
// A core runs until it ends, waits for a cross-core flag or polls GM, and another block starts only
// when no core can go on. The schedule is always the same, and a producer gets as far ahead as it
// may.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "sim/core/core.h"
#include "sim/core/findings.h"
#include "sim/core/task.h"

namespace ascend_sim {

class Execution {
 public:
  Execution(const Launch& launch, const Settings& settings, Findings& findings,
            std::vector<std::unique_ptr<Observer>> observers);

  LaunchRecord Run();

  const Launch& launch() const { return launch_; }
  const Settings& settings() const { return settings_; }
  Findings& findings() { return findings_; }
  // How many of this launch's blocks the chip holds at once.
  int ResidentBlocks() const;
  int CoresPerBlock(bool is_cube) const;

  // The core of the other kind with this sub-block in the same block, or null.
  Core* Peer(const Core& core, int sub_block) const;

  // These are called on a core's fiber.
  void Issue(const Instruction& instruction);
  void CheckTime(Core& core);
  [[noreturn]] void Stop(Core& core, FindingKind kind, std::string message);
  // Issues the core's instruction, a set or a wait of `sync.id` in `sync.mode`, filling in its
  // signal.
  void SetCrossCoreFlag(Core& core);
  void WaitForCrossCoreFlag(Core& core);

 private:
  // The cores whose sets of one id count together.
  struct SignalGroup {
    struct Sender {
      uint64_t sets = 0;
      Site site;
    };
    std::map<int, Sender> senders;  // by core index
    uint64_t rounds = 0;            // in which every sender has set the flag
    bool is_cube = false;
    int id = 0;
  };

  bool AcceptsLaunch();
  void StartBlock(int block);
  bool RunReadyCores();
  void RetireEndedBlocks();
  void FollowPolling(Core& core);
  void StopWith(FindingKind kind, const std::string& message);
  void WarnOfMaskLeftSet(const Core& core);
  void SetOneToOneFlag(Core& core);
  void Deliver(Core& core, int counter, CrossCoreSignal signal, Core& sender);
  void ReportRaisedFlags(const Core& core);
  void ReportUnmatchedSets();
  void ReportDeadlock();
  void ReportSignal(const Core& core, int signal);
  std::string TimeoutMessage(const Core& core) const;

  const Launch& launch_;
  const Settings settings_;
  Findings& findings_;
  std::vector<std::unique_ptr<Observer>> observers_;
  std::vector<Core*> cores_;  // of the blocks that have started and not ended
  std::map<uint32_t, SignalGroup> groups_;
  uint64_t instructions_ = 0;
  uint64_t progress_ = 0;  // counts what may end a poll
  bool has_polled_ = false;
  bool is_stopped_ = false;
  bool is_out_of_memory_ = false;
};

}  // namespace ascend_sim
