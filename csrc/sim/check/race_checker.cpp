#include <functional>
#include <map>
#include <tuple>

#include "sim/check/checkers.h"
#include "sim/check/clocks.h"
#include "sim/check/data_cache.h"
#include "sim/check/local_history.h"
#include "sim/check/polled_flags.h"
#include "sim/core/global_memory.h"

namespace ascend_sim {
namespace {

const char* Verb(Access access) {
  return access == Access::kRead ? "reads" : access == Access::kWrite ? "writes" : "adds to";
}

const char* Hazard(Access later, Access earlier) {
  if (later == Access::kRead) return "read after write";
  return earlier == Access::kRead ? "write after read" : "write after write";
}

std::string CureWithinCore(bool is_cube, pipe_t earlier, pipe_t later) {
  if (earlier == later) return Text("Put PipeBarrier<PIPE_", Name(later), ">() between them");
  if (!HasEvent(is_cube, earlier, later)) return "Put PipeBarrier<PIPE_ALL>() between them";
  return Text("Put SetFlag and WaitFlag<HardEvent::", EventName(earlier, later), "> between them");
}

pipe_t PipeOf(const GlobalAccess& access) {
  return access.timeline == kDataCacheTimeline ? PIPE_S : static_cast<pipe_t>(access.timeline);
}

std::string Describe(const GlobalAccess& access) {
  const Origin& origin = OriginAt(access.origin);
  if (origin.kernel.empty()) return Text("the host's ", origin.call);
  return Text(origin.place, ": ", origin.call, " on ", access.core % 2 ? "AIC " : "AIV ",
              access.core / 2, ", pipe ", Name(PipeOf(access)), ",");
}

void ReportGlobalRace(const GlobalAccess& later, const GlobalAccess& earlier,
                      const Allocation& allocation, Span shared, Findings& findings) {
  if (!findings.IsNew(Text("GM ", later.origin, " ", earlier.origin))) return;
  std::string other = Describe(earlier), cure;
  if (later.task != earlier.task) {
    const std::string& kernel = OriginAt(earlier.origin).kernel;
    other += Text(kernel.empty() ? "" : " in kernel ", kernel, " on another stream");
    cure = "Synchronise the stream first, or order the two streams with an event";
  } else if (earlier.timeline == kDataCacheTimeline || later.timeline == kDataCacheTimeline) {
    cure =
        "A scalar store takes its whole 64 B line into the core's cache, until "
        "DataCacheCleanAndInvalid. Store with DataCopyPad instead";
  } else if (later.core != earlier.core) {
    cure =
        "Give the cores separate bytes, or order them with CrossCoreSetFlag on the first one's "
        "pipe and CrossCoreWaitFlag";
  } else {
    cure = CureWithinCore(later.core % 2, PipeOf(earlier), PipeOf(later));
  }
  const auto now = static_cast<Access>(later.access), before = static_cast<Access>(earlier.access);
  findings.Add(FindingKind::kRace, Text(Describe(later), " ", Verb(now), " bytes ", shared, " of ",
                                        allocation, " while ", other, " still ", Verb(before),
                                        " them (", Hazard(now, before), "). ", cure));
}

// The cube orders an Mmad after a large one by itself, and unit flags order it after the last use
// of its L0C.
bool CubeOrders(const Instruction& later, const LocalAccess& earlier, pipe_t earlier_pipe) {
  constexpr uint32_t kLargeFractals = 10;
  if (later.kind != InstructionKind::kMmad) return false;
  if (later.cube.unit_flag && earlier.cube.unit_flag >= (earlier_pipe == PIPE_M ? 3 : 2))
    return true;
  return earlier_pipe == PIPE_M &&
         (earlier.cube.m / kFractalRows) * (earlier.cube.n / kFractalRows) >= kLargeFractals;
}

class RaceChecker final : public Observer {
 public:
  RaceChecker(const Kernel& kernel, StreamTask task, const Settings& settings, Findings& findings)
      : kernel_(kernel.name),
        may_poll_(!kernel.is_strict),
        task_(task),
        strict_(settings.strict),
        loads_may_overlap_(!strict_ && settings.chip->arch.number == 3510),
        findings_(findings) {}

  void OnCoreStart(const CoreId& core) override {
    clocks_.StartCore(core);
    histories_.resize(std::max<size_t>(histories_.size(), core.slot + 1));
    histories_[core.slot] = {};
    caches_.erase(core.slot);
    // A block's cores start one after another.
    if (!starting_.empty() && starting_.front().block != core.block) starting_.clear();
    for (const CoreId& other : starting_) {
      histories_[core.slot].neighbours.push_back(other);
      histories_[other.slot].neighbours.push_back(core);
    }
    starting_.push_back(core);
  }

  void OnCoreEnd(const CoreId&) override { SettleOverwrites(); }
  void OnStop() override { polled_flags_.Settle(); }
  void OnLaunchEnd(LaunchRecord& record) override {
    polled_flags_.Settle();
    record.has_polled |= polled_flags_.were_used();
  }

  void OnInstruction(const Instruction& instruction) override {
    SettleOverwrites();
    CoreClocks& clocks = clocks_.Advance(instruction);
    if (instruction.kind == InstructionKind::kCleanDataCache) {
      caches_.erase(instruction.core.slot);
      polled_flags_.NoteClean(instruction.core, clocks.known[PIPE_S]);
    }
    if (instruction.operands.empty()) return;
    std::vector<Pending> pending;
    for (const Operand& operand : instruction.operands) {
      if (operand.buffer == Buffer::GM) {
        CheckGlobal(instruction, operand, clocks);
        continue;
      }
      auto group = std::find_if(pending.begin(), pending.end(), [&](const Pending& p) {
        return p.buffer == operand.buffer && p.peer == operand.peer && p.kind == operand.access;
      });
      if (group == pending.end()) {
        const LocalAccess access{instruction.name, instruction.site,
                                 clocks.issued[instruction.pipe], instruction.cube};
        group = pending.insert(
            group, {operand.buffer, operand.peer, operand.access, operand.buffer_data, access});
      }
      group->access.Add(operand.region);
    }
    // All are checked before any is logged, or an instruction would race with itself.
    for (Pending& group : pending) {
      CheckLocal(instruction, group, clocks);
      if (group.buffer == Buffer::UB || group.buffer == Buffer::L1)
        CheckShared(instruction, group, clocks);
    }
    for (Pending& group : pending) {
      LocalHistory& history = HistoryOf(instruction.core, group);
      auto& logs = group.kind == Access::kRead ? history.reads : history.writes;
      logs[instruction.pipe].Add(std::move(group.access));
    }
  }

 private:
  struct Pending {
    Buffer buffer;
    int8_t peer;
    Access kind;
    const uint8_t* buffer_data;
    LocalAccess access;
  };

  // Cores that store the same bytes give one result in any order. Whether they are the same shows
  // once the later store has taken effect.
  struct Overwrite {
    const uint8_t* data;
    std::vector<uint8_t> before;
    std::function<void()> report;
  };

  void ReportIfChanged(const uint8_t* base, Span span, std::function<void()> report) {
    overwrites_.push_back({base + span.begin, {base + span.begin, base + span.end}, report});
  }

  void SettleOverwrites() {
    polled_flags_.Reveal();
    for (const auto& [data, before, report] : overwrites_) {
      if (!std::equal(before.begin(), before.end(), data)) report();
    }
    overwrites_.clear();
  }

  bool MayBeHarmless(const GlobalAccess& later, const GlobalAccess& earlier) const {
    const auto is_store = [](const GlobalAccess& access) {
      return static_cast<Access>(access.access) == Access::kWrite && PipeOf(access) != PIPE_S;
    };
    return !strict_ && !has_read_input_ && later.task == earlier.task &&
           later.core != earlier.core && is_store(later) && is_store(earlier);
  }

  // A core's accesses to each buffer: its own, then those of its peers 0 and 1.
  struct CoreHistory {
    std::unique_ptr<LocalHistory>& Of(Buffer buffer, int peer) {
      return buffers[static_cast<int>(buffer)][peer - kOwnCore];
    }
    std::array<std::array<std::unique_ptr<LocalHistory>, 3>, kBufferCount> buffers;
    std::vector<CoreId> neighbours;  // the block's other cores
  };

  LocalHistory& HistoryOf(const CoreId& core, const Pending& group) {
    auto& history = histories_[core.slot].Of(group.buffer, group.peer);
    if (!history) history = std::make_unique<LocalHistory>();
    return *history;
  }

  // Between dependent instructions on an AIV, bisheng inserts V barriers and the scalar events.
  bool CompilerOrders(const CoreId& core, pipe_t earlier, pipe_t later) const {
    if (strict_ || core.is_cube) return false;
    return earlier == PIPE_S || later == PIPE_S || (earlier == PIPE_V && later == PIPE_V);
  }

  // A message up to its cure. `runner` is what ran the earlier access.
  static std::string DescribeRace(const Instruction& now, const Pending& group, Span shared,
                                  const LocalAccess& earlier, Access earlier_kind,
                                  const std::string& runner) {
    return Text(now.site, ": ", now.name, " on ", now.core, ", pipe ", Name(now.pipe), ", ",
                Verb(group.kind), " bytes ", shared, " of ", Name(group.buffer), " while ",
                earlier.site, ": ", earlier.name, " on ", runner, " still ", Verb(earlier_kind),
                " them (", Hazard(group.kind, earlier_kind), "). ");
  }

  void CheckLocal(const Instruction& now, Pending& group, CoreClocks& clocks) {
    LocalHistory& history = HistoryOf(now.core, group);
    for (int index = 0; index < kPipeCount; ++index) {
      const auto pipe = static_cast<pipe_t>(index);
      if (pipe == PIPE_S && now.pipe == PIPE_S) continue;
      // In the vendor's dav-3510 samples, a load overwrites the last one's surplus fractals.
      if (pipe == PIPE_MTE1 && now.pipe == PIPE_MTE1 && loads_may_overlap_) continue;
      uint32_t& known = clocks.known[now.pipe][pipe];
      const auto check = [&](LocalAccess& earlier, Access earlier_kind) {
        if (CubeOrders(now, earlier, pipe)) return;
        const std::optional<Span> shared = group.access.Overlap(earlier);
        if (!shared) return;
        if (CompilerOrders(now.core, pipe, now.pipe)) {
          known = earlier.time;
        } else if (findings_.IsNew(Text(now.site, earlier.site))) {
          findings_.Add(FindingKind::kRace,
                        Text(DescribeRace(now, group, *shared, earlier, earlier_kind,
                                          Text("pipe ", Name(pipe))),
                             CureWithinCore(now.core.is_cube, pipe, now.pipe)));
        }
      };
      history.ForEachRival(group.kind, pipe, known, check);
    }
  }

  // On dav-3510 an AIC writes its AIVs' UB, and they write its L1.
  void CheckShared(const Instruction& now, Pending& group, const CoreClocks& clocks) {
    const bool is_own = group.peer == kOwnCore, owner_is_cube = now.core.is_cube == is_own;
    const int owner = is_own ? now.core.sub_block : group.peer;
    for (const CoreId& other : histories_[now.core.slot].neighbours) {
      if (other.is_cube == owner_is_cube && other.sub_block != owner) continue;
      const auto& history = histories_[other.slot].Of(
          group.buffer, other.is_cube == owner_is_cube ? kOwnCore : owner);
      for (int index = 0; history && index < kPipeCount; ++index) {
        const auto pipe = static_cast<pipe_t>(index);
        const uint32_t known = clocks.known[now.pipe].Of(CoreKey(other), pipe);
        const auto check = [&](LocalAccess& earlier, Access earlier_kind) {
          const std::optional<Span> shared = group.access.Overlap(earlier);
          if (!shared) return;
          const std::string key = Text(now.site, earlier.site);
          const std::string message = Text(DescribeRace(now, group, *shared, earlier, earlier_kind,
                                                        Text(other, ", pipe ", Name(pipe), ",")),
                                           "Order them with CrossCoreSetFlag on PIPE_", Name(pipe),
                                           " and CrossCoreWaitFlag on PIPE_", Name(now.pipe));
          const auto report = [this, key, message] {
            if (findings_.IsNew(key)) findings_.Add(FindingKind::kRace, message);
          };
          // Both AIVs write L1, as they do in a kernel that never asks which one it runs on.
          if (strict_ || now.core.is_cube || other.is_cube || is_own) return report();
          ReportIfChanged(group.buffer_data, group.access.bounds, report);
        };
        history->ForEachRival(group.kind, pipe, known, check);
      }
    }
  }

  void CheckGlobal(const Instruction& now, const Operand& operand, CoreClocks& clocks) {
    Allocation& allocation = *operand.allocation;
    Region region = operand.region;
    has_read_input_ |= operand.access == Access::kRead;
    uint32_t timeline = now.pipe;
    const bool is_cached = now.pipe == PIPE_S && !now.sync.bypasses_cache;
    if (is_cached && operand.access != Access::kRead) {
      timeline = kDataCacheTimeline;
      ++clocks.issued[timeline];
      const uint64_t end = std::min(RoundUp(region.End(), kCacheLineBytes), allocation.bytes);
      region.offset -= region.offset % kCacheLineBytes;
      region.bytes = end - region.offset;
    }
    // The scalar unit ends such an access before it goes on.
    if (now.sync.bypasses_cache) clocks.known[PIPE_S][PIPE_S] = clocks.issued[PIPE_S];
    const GlobalAccess access{task_.stream.id,
                              task_.number,
                              clocks.issued[timeline],
                              OriginOf(now),
                              CoreKey(now.core),
                              timeline,
                              static_cast<uint32_t>(operand.access)};
    if (may_poll_ && operand.access != Access::kRead) {
      polled_flags_.NoteStore(operand, access, clocks.known[now.pipe]);
    } else if (may_poll_) {
      polled_flags_.NoteLoad(now, operand, clocks, [&](const GlobalAccess& earlier) {
        return IsOrdered(earlier, now, clocks);
      });
    }
    const GlobalHistory::ConflictHandler on_conflict = [&](const GlobalAccess& earlier,
                                                           Span shared) {
      if (IsOrdered(earlier, now, clocks)) return;
      const auto report = [this, access, earlier, &allocation, shared] {
        ReportGlobalRace(access, earlier, allocation, shared, findings_);
      };
      const bool is_between_cores = earlier.task == access.task && earlier.core != access.core;
      if (is_between_cores && polled_flags_.Excuses(access, earlier, allocation, shared, report))
        return;
      if (!MayBeHarmless(access, earlier)) return report();
      ReportIfChanged(allocation.At(0).data, shared, report);
    };
    region.ForEachSpan([&](Span span) { allocation.history.Add(access, span, on_conflict); });
    if (is_cached) caches_[now.core.slot].Check(now, operand, findings_);
  }

  bool IsOrdered(const GlobalAccess& earlier, const Instruction& now,
                 const CoreClocks& clocks) const {
    if (earlier.task != task_.number) return task_.stream.order.Knows(earlier.stream, earlier.task);
    if (earlier.core != CoreKey(now.core))
      return earlier.time <= clocks.known[now.pipe].Of(earlier.core, earlier.timeline);
    if (earlier.time <= clocks.known[now.pipe][earlier.timeline]) return true;
    if (earlier.timeline == kDataCacheTimeline) return now.pipe == PIPE_S;
    const pipe_t pipe = PipeOf(earlier);
    const bool is_same_instruction = pipe == now.pipe && earlier.time == clocks.issued[pipe];
    return is_same_instruction || (pipe == PIPE_S && now.pipe == PIPE_S) ||
           CompilerOrders(now.core, pipe, now.pipe);
  }

  uint32_t OriginOf(const Instruction& now) {
    const auto [entry, is_new] = origins_.try_emplace({now.site.file, now.site.line, now.name});
    if (is_new) entry->second = InternOrigin({Text(now.site), now.name, kernel_});
    return entry->second;
  }

  const char* kernel_;
  bool may_poll_;
  StreamTask task_;
  bool strict_;
  bool loads_may_overlap_;
  Findings& findings_;
  Clocks clocks_;
  PolledFlags polled_flags_;
  bool has_read_input_ = false;
  std::vector<Overwrite> overwrites_;
  std::map<int, DataCache> caches_;     // by slot
  std::vector<CoreHistory> histories_;  // by slot
  std::vector<CoreId> starting_;
  std::map<std::tuple<const char*, int, const char*>, uint32_t> origins_;
};

}  // namespace

std::unique_ptr<Observer> MakeRaceChecker(const Kernel& kernel, StreamTask task,
                                          const Settings& settings, Findings& findings) {
  return std::make_unique<RaceChecker>(kernel, task, settings, findings);
}

void CheckHostAccess(const char* call, StreamTask task, Allocation& allocation, Span span,
                     Access kind, Findings& findings) {
  const GlobalAccess access{task.stream.id,
                            task.number,
                            0,
                            InternOrigin({"", call, ""}),
                            0,
                            0,
                            static_cast<uint32_t>(kind)};
  allocation.history.Add(access, span, [&](const GlobalAccess& earlier, Span shared) {
    if (earlier.task == task.number || task.stream.order.Knows(earlier.stream, earlier.task))
      return;
    ReportGlobalRace(access, earlier, allocation, shared, findings);
  });
}

}  // namespace ascend_sim
