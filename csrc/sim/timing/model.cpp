// Turns instructions into steps, and counts what does not depend on time.
//
// The rules of the whole model follow, with dav-2201's numbers, in cycles unless they have a unit.
// parameters.cpp has each number's source.
//
// - Launch: The `launch.` parameters. Gaps between launches count in the sustained time alone.
//   Cores that last ran another kernel fetch its code; all want the same lines, so each vector core
//   adds to the wait, and a cube core twice as much. A run's first GM access is late, as under
//   `msprof op`. Blocks beyond the chip's cores go round in turn.
// - Scalar unit: Issues every call in order: 14 for DataCopy, 21 for DataCopyPad, 8 for a vector
//   call, 65 for TransDataTo5HD, 11 for GetValue, 1 for a flag and 9.5 for a queue's. It stalls
//   when a pipe's queue holds 32 entries.
// - Flags: A set takes effect when its pipe's earlier work is done, and does not hold that pipe up.
//   Across cores it takes 0.25 us more.
// - Vector unit: 22 (12 if it only moves data), then the vendor's rate for each repeat.
//   Instructions do not overlap.
// - UB banks: From the operands' addresses and strides. A repeat takes one cycle more for each
//   further block that it reads, or writes, in one bank group, and 0.77 more if it reads a bank
//   that the repeat before writes.
// - Mmad: The vendor's rate for whole fractals. The result comes 62 later, while the next Mmad
//   runs. With the unit flag, Fixpipe overlaps the last Mmad of one tile and the first of the next.
//   One Fixpipe ends before the next starts.
// - L1 to L0: 256 B a cycle to L0A and 128 to L0B, with a latency of 27 (Load3D 47). Loads from L1
//   and copies into it slow each other by a fifth.
// - Requests: A GM burst is cut at each 512 B line. A core reads 110 B a cycle and writes 86, and
//   spends at least 3.4 on a read request and 6 on a write. A pipe keeps 58 requests or 24 KiB in
//   flight. A hit takes 335, a miss 115 ns more, a write 200.
// - Short rows: Bursts of up to 1 KiB each open another page of HBM, so their misses take a further
//   50 ns. This is what holds a large matmul below the cube's peak.
// - Misaligned rows: Nd2Nz moves a row in pieces no larger than its address is aligned to, and no
//   smaller than 64 B, at 3.7 each.
// - L2's throughput: One request a cycle for every four cube cores, however small it is. Lines that
//   many cores touch at once cost up to three times that.
// - L2's contents: Whole lines, least recently used out first, write-back. A bypassing access
//   allocates nothing, and still hits a resident line.
// - HBM: One queue at 82% of the chip's peak. A byte written among reads costs 1.7 bytes, and one
//   that Nd2Nz reads 1.065. A burst that starts inside a line and runs on into a miss costs one
//   line more. Cores that read different parts of a missing line each go to HBM.
//
// dav-3510 has the same rules with other numbers, except that UB has 8 bank groups with two ports
// each. Its cores start together, and a misaligned read costs little. There it is Fixpipe that cuts
// misaligned rows into pieces.
//
// The clock is the chip's rated one. In the published profiles of long cube kernels, the cores'
// cycles at that clock come within 1% of the task's time, so they show no slowing under load.
//
// Dirty lines cost time only when they are evicted. Freeing an allocation drops its lines, and
// copies by the host leave L2 alone. GetSystemCycle works only in a launch of one core: with more,
// its time depends on what the others have yet to issue.
//
// A sustained launch fetches no code if the call is one kernel, and takes the longer of its own
// time and of HBM's for its traffic and its results. What the call reads again, such as a
// workspace, is taken to be overwritten in L2 by the next.
//
// Recording takes 20 B for each instruction and about 60 B more for a GM copy, until the launch
// ends.
#include "sim/timing/model.h"

#include <map>
#include <tuple>
#include <utility>

#include "sim/timing/costs.h"
#include "sim/timing/report.h"
#include "sim/timing/schedule.h"

namespace ascend_sim::timing {
namespace {

// About 1.5 GB. A longer launch, or an endless loop, gets no time.
constexpr uint64_t kMostSteps = 50'000'000;
constexpr uint32_t kAllPipes = (1u << kPipeCount) - 1;
// A step's cycles are a float, which counts exactly up to here.
constexpr float kMostJoinedCycles = 1 << 16;
constexpr uint64_t kDataCacheLineBytes = 64, kDataCacheLines = 256;
constexpr uint8_t kUnitFlagFlips = 3;

// What the model remembers while it reads one core's instructions.
struct Recording {
  struct Handover {
    Span l0c;
    pipe_t pipe;
    uint32_t token;
  };
  struct Unlock {
    pipe_t pipe;
    uint32_t token;
  };
  CoreProgram* program = nullptr;
  size_t closed_steps = 0;                                    // these take no more scalar work
  std::map<int, Unlock> unlocks;                              // each mutex's last
  std::map<std::tuple<pipe_t, pipe_t, int>, uint32_t> flags;  // the token of each one's last set
  std::vector<Handover> handovers;                            // by unit flag, not yet taken up
  std::vector<std::pair<const Allocation*, uint64_t>> data_cache;
  bool has_written_ub = false;  // since the scalar unit last looked at it
};

class Model;
Model* current_model;  // launches hold the device's lock

class Model : public Observer {
 public:
  Model(const Settings& settings, std::shared_ptr<Timeline> timeline, const char* kernel,
        bool is_replayed)
      : settings_(settings),
        timeline_(std::move(timeline)),
        p_(timeline_->parameters),
        cycles_per_us_(p_.clock_mhz),
        kernel_(kernel),
        gap_(cycles_per_us_ * (is_replayed ? p_.launch.graph_gap_us : p_.launch.stream_gap_us)),
        start_(timeline_->now + gap_) {
    current_model = this;
    if (!settings.profile) return;
    // A launch leaves room for those after it.
    program_.profile.emplace().most_slices =
        (settings.most_slices - std::min(settings.most_slices, timeline_->slices)) / 2;
  }

  ~Model() override { current_model = nullptr; }

  double ElapsedUs(const CoreId& id) {
    Recording& core = recordings_[id.slot];
    core.closed_steps = core.program->steps.size();
    return Scheduled().CatchUp() / cycles_per_us_;
  }

  void OnCoreStart(const CoreId& id) override {
    CoreProgram*& program = programs_[{id.is_cube, id.physical}];
    if (!program) {
      program = &program_.cores.emplace_back(CoreProgram{id.is_cube, id.physical});
      has_cubes_ |= id.is_cube;
      program->counters.first_block = id.block;
      program->counters.sub_block = id.sub_block;
      program->counters.start =
          id.block * (has_cubes_ ? 2 : 1) * p_.launch.dispatch_us * cycles_per_us_;
    }
    ++program->counters.blocks;
    if (recordings_.size() <= static_cast<size_t>(id.slot)) recordings_.resize(id.slot + 1);
    Recording& core = recordings_[id.slot] = {};
    core.program = program;
    Step step{Action::kWork, PIPE_S, 0, SourceOf(id, kNowhere, "(block start)", "start", PIPE_S)};
    step.issue_cycles = p_.launch.block_us * cycles_per_us_;
    Push(core, step);
    core.closed_steps = program->steps.size();
  }

  void OnCoreEnd(const CoreId& id) override {
    Push(recordings_[id.slot],
         {Action::kBarrier, PIPE_S, 0, SourceOf(id, kNowhere, "(block end)", "barrier", PIPE_S),
          kAllPipes});
  }

  void OnInstruction(const Instruction& instruction) override {
    if (steps_ > kMostSteps) return;
    Recording& core = recordings_[instruction.core.slot];
    const pipe_t pipe = instruction.pipe == PIPE_ALL ? PIPE_S : instruction.pipe;
    Step step{Action::kWork, static_cast<uint8_t>(pipe)};
    step.issue_cycles = IssueCycles(instruction, p_);
    if (program_.profile)
      step.source = SourceOf(instruction.core, instruction.site, instruction.name,
                             KindName(instruction.kind), pipe);
    ++core.program->counters.instructions[pipe];

    const SyncDetail& sync = instruction.sync;
    switch (instruction.kind) {
      case InstructionKind::kSetFlag:
      case InstructionKind::kWaitFlag: {
        const bool sets = instruction.kind == InstructionKind::kSetFlag;
        uint32_t& token = core.flags[{sync.source, sync.destination, sync.id}];
        if (sets != sync.waits_first) token = NewToken();
        return Push(core, step, sets ? Action::kSet : Action::kWait, token);
      }
      case InstructionKind::kUnlock:
        core.unlocks[sync.id] = {pipe, NewToken()};
        return Push(core, step, Action::kSet, core.unlocks[sync.id].token);
      case InstructionKind::kLock:
        if (const auto last = core.unlocks.find(sync.id);
            last != core.unlocks.end() && last->second.pipe != pipe)
          return Push(core, step, Action::kWait, last->second.token);
        break;
      case InstructionKind::kBarrier:
        return Push(core, step, Action::kBarrier, kAllPipes);
      case InstructionKind::kCrossCoreSet:
        ++program_.tokens[TokenOf(sync.signal)].missing_sets;
        return Push(core, step, Action::kSet, TokenOf(sync.signal));
      case InstructionKind::kCrossCoreWait:
        return Push(core, step, Action::kWait, TokenOf(sync.signal));
      case InstructionKind::kCleanDataCache:
        core.data_cache.clear();
        step.issue_cycles += p_.memory.write.latency;
        break;
      case InstructionKind::kScalarAccess:
        AccessElement(core, instruction.operands[0], step);
        break;
      default:
        if (pipe != PIPE_S && !instruction.operands.empty()) return Work(core, instruction, step);
    }
    WorkOnScalar(core, step);
  }

  void OnLaunchEnd(LaunchRecord& record) override {
    if (steps_ > kMostSteps) {
      record.timing_json = UntimedJson("the launch has too many instructions for the timing model");
      return;
    }
    if (record.has_polled) {
      record.timing_json = UntimedJson("its cores poll GM, which the timing model does not follow");
      return;
    }
    const std::optional<double> end = Scheduled().Finish();
    if (!end) {
      record.timing_json = UntimedJson("a pipe waits for a flag that is never set");
      return;
    }
    timeline_->now = *end;
    if (program_.profile) {
      program_.profile->Trim();
      timeline_->slices += program_.profile->slices.size();
    }
    record.timing_json = LaunchJson(program_, p_, start_, *end, gap_, fetch_);
    record.sustained_us = Sustained(*end - start_);
  }

 private:
  static constexpr Site kNowhere{"", 0};

  Schedule& Scheduled() {
    if (!schedule_) {
      fetch_ = FetchCode();
      timeline_->memory.BeginLaunch();
      schedule_ = MakeSchedule(program_, p_, timeline_->memory,
                               start_ + p_.launch.task_us * cycles_per_us_ + fetch_);
    }
    return *schedule_;
  }

  // Requests for one line are served in turn, so all cores wait about as long as the last.
  double FetchCode() {
    int cores[2] = {}, missing[2];
    for (const CoreProgram& core : program_.cores) ++cores[core.is_cube];
    for (const int kind : {0, 1}) {
      int& cached = timeline_->cached_cores[kind];
      if (cores[kind] > 0 && std::exchange(timeline_->cached_kernels[kind], kernel_) != kernel_)
        cached = 0;
      missing[kind] = std::max(cores[kind] - cached, 0);
      cached += missing[kind];
    }
    const int turns = std::max(missing[0], 2 * missing[1]);
    return turns ? (p_.launch.fetch_us + turns * p_.launch.fetch_per_core_us) * cycles_per_us_ : 0;
  }

  // The launch's time when the whole run is repeated on fresh data. It depends on later launches:
  // on which of its results they read, and on which kernel they leave in the instruction caches.
  std::function<double()> Sustained(double cycles) const {
    return [timeline = timeline_, launch = timeline_->memory.launch(), kernel = kernel_,
            kind = has_cubes_, is_first = start_ == gap_, gap = gap_, fetch = fetch_, cycles] {
      const Parameters& p = timeline->parameters;
      const MemorySystem::Account& account = timeline->memory.AccountOf(launch);
      const double streaming = (p.launch.task_us + p.launch.block_us) * p.clock_mhz + fetch +
                               timeline->memory.SustainedHbmCycles(account);
      const double spared = is_first && timeline->cached_kernels[kind] == kernel ? fetch : 0;
      return (gap + std::max(cycles - account.cold_cycles, streaming) - spared) / p.clock_mhz;
    };
  }

  void Push(Recording& core, const Step& step) {
    ++steps_;
    core.program->steps.push_back(step);
  }

  void Push(Recording& core, Step step, Action action, uint32_t index) {
    step.action = action;
    step.index = index;
    Push(core, step);
  }

  // A run of scalar work is one step, so a loop over elements takes no memory.
  void WorkOnScalar(Recording& core, Step step) {
    step.pipe = PIPE_S;
    Step& last = core.program->steps.back();
    if (last.action != Action::kWork || last.pipe != PIPE_S ||
        last.issue_cycles > kMostJoinedCycles || core.program->steps.size() == core.closed_steps) {
      return Push(core, step);
    }
    last.issue_cycles += step.issue_cycles;
    if (!program_.profile) return;
    // The scheduler will charge the whole step to its first line.
    program_.profile->sources[last.source].busy -= step.issue_cycles;
    program_.profile->sources[step.source].busy += step.issue_cycles;
  }

  void AccessElement(Recording& core, const Operand& element, Step& step) {
    if (element.buffer == Buffer::GM) {
      const std::pair<const Allocation*, uint64_t> line{
          element.allocation, element.region.offset / kDataCacheLineBytes};
      core.data_cache.resize(kDataCacheLines);
      // Two ways, so that a loop may walk two tensors.
      auto* ways = &core.data_cache[line.second * 2 % kDataCacheLines];
      if (ways[0] == line || ways[1] == line) return;
      ways[1] = std::exchange(ways[0], line);
      step.issue_cycles += p_.memory.read.latency;
    } else if (!settings_.strict && std::exchange(core.has_written_ub, false)) {
      // The compiler makes it wait for the pipes that write UB.
      Push(core, {Action::kBarrier, PIPE_S, 0, step.source, 1u << PIPE_V | 1u << PIPE_MTE2});
    }
  }

  void Work(Recording& core, const Instruction& instruction, Step step) {
    core.has_written_ub |= instruction.pipe != PIPE_MTE3;
    if (instruction.kind == InstructionKind::kFixpipe)
      Push(core, {Action::kBarrier, step.pipe, 0, step.source});
    std::optional<Span> flagged;
    bool touches_gm = false;
    for (const Operand& operand : instruction.operands) {
      touches_gm |= operand.buffer == Buffer::GM;
      if (operand.buffer == Buffer::L0C && instruction.cube.unit_flag != 0)
        flagged = {operand.region.offset, operand.region.End()};
    }
    if (flagged) FollowHandovers(core, step, *flagged);

    Cost cost;
    if (touches_gm) {
      PushTransfers(core, instruction, step);
    } else {
      cost = instruction.pipe == PIPE_V ? VectorCost(instruction, p_)
                                        : CubeCost(instruction, p_, settings_);
      step.cycles = cost.cycles;
      step.latency = std::min<double>(cost.latency, UINT16_MAX);
      Push(core, step);
    }
    Count(core.program->counters, instruction, cost, step.source);

    if (!flagged || instruction.cube.unit_flag != kUnitFlagFlips) return;
    core.handovers.push_back({*flagged, instruction.pipe, NewToken()});
    Push(core, {Action::kPublish, step.pipe, 0, step.source, core.handovers.back().token});
  }

  void PushTransfers(Recording& core, const Instruction& instruction, Step step) {
    std::deque<Transfer>& transfers = core.program->transfers;
    for (const Operand& operand : instruction.operands) {
      if (operand.buffer != Buffer::GM) continue;
      Push(core, step, Action::kTransfer, transfers.size());
      transfers.push_back(timeline_->memory.Describe(operand, instruction.kind));
      steps_ += sizeof(Transfer) / sizeof(Step);
      step.issue_cycles = 0;
    }
  }

  void FollowHandovers(Recording& core, const Step& step, Span l0c) {
    for (auto it = core.handovers.begin(); it != core.handovers.end();) {
      if (it->pipe == step.pipe || it->l0c.end <= l0c.begin || l0c.end <= it->l0c.begin) {
        ++it;
        continue;
      }
      Push(core, {Action::kFollow, step.pipe, 0, step.source, it->token});
      // The pipe runs in order, so its later instructions need not follow again.
      it = core.handovers.erase(it);
    }
  }

  void Count(Counters& counters, const Instruction& instruction, const Cost& cost,
             uint32_t source) {
    const bool computes =
        instruction.pipe == PIPE_M ||
        (instruction.pipe == PIPE_V && instruction.kind != InstructionKind::kCopy);
    Buffer from = Buffer::MAX, to = Buffer::MAX;
    uint64_t written_bytes = 0, gm_bytes = 0;
    for (const Operand& operand : instruction.operands) {
      const bool reads = operand.access == Access::kRead;
      const uint64_t bytes = BytesIn(operand.region);
      (reads ? from : to) = operand.buffer;
      if (!reads) written_bytes += bytes;
      if (operand.buffer == Buffer::GM) gm_bytes += bytes;
      if (computes)
        (reads ? counters.read_bytes : counters.written_bytes)[static_cast<int>(operand.buffer)] +=
            bytes;
    }
    const uint64_t bytes = gm_bytes ? gm_bytes : written_bytes;
    if (program_.profile) program_.profile->sources[source].bytes += bytes;
    counters.group_conflicts += cost.group_conflicts;
    counters.bank_conflicts += cost.bank_conflicts;
    if (computes) {
      counters.arithmetic[static_cast<int>(instruction.dtype)] += cost.cycles;
      const CubeDetail& cube = instruction.cube;
      if (instruction.pipe == PIPE_M) counters.flops += uint64_t{2} * cube.m * cube.k * cube.n;
      if (instruction.kind == InstructionKind::kElementwise)
        counters.flops += instruction.vector.elems;
    } else if (from != Buffer::MAX && to != Buffer::MAX) {
      counters.moved_bytes[static_cast<int>(from)][static_cast<int>(to)] += bytes;
    }
  }

  uint32_t NewToken() {
    program_.tokens.push_back({0, 0, 1});
    return program_.tokens.size() - 1;
  }

  uint32_t TokenOf(uint64_t signal) {
    const auto [entry, is_new] = signals_.try_emplace(signal, program_.tokens.size());
    if (is_new) program_.tokens.push_back({0, 0, 0, true});
    return entry->second;
  }

  // Also counts the call.
  uint32_t SourceOf(const CoreId& id, Site site, const char* name, const char* kind, pipe_t pipe) {
    if (!program_.profile) return 0;
    std::vector<Source>& sources = program_.profile->sources;
    const auto [entry, is_new] = source_indices_.try_emplace(
        {site.line, site.file, name, kind, pipe, id.is_cube}, sources.size());
    if (is_new) {
      sources.push_back({site, name, kind, pipe, id.is_cube});
      sources.push_back({site, name, "issue", PIPE_S, id.is_cube});
    }
    ++sources[entry->second].count;
    if (pipe != PIPE_S) ++sources[entry->second + 1].count;
    return entry->second;
  }

  const Settings settings_;
  const std::shared_ptr<Timeline> timeline_;
  const Parameters& p_;
  const double cycles_per_us_;
  const std::string kernel_;
  const double gap_, start_;
  double fetch_ = 0;
  Program program_;
  std::unique_ptr<Schedule> schedule_;
  uint64_t steps_ = 0;
  bool has_cubes_ = false;
  std::map<std::pair<bool, int>, CoreProgram*> programs_;
  std::vector<Recording> recordings_;  // by slot
  std::unordered_map<uint64_t, uint32_t> signals_;
  std::map<std::tuple<int, const void*, const void*, const void*, pipe_t, bool>, uint32_t>
      source_indices_;
};

}  // namespace

std::unique_ptr<Observer> MakeModel(const Settings& settings, std::shared_ptr<Timeline> timeline,
                                    const char* kernel, bool is_replayed) {
  return std::make_unique<Model>(settings, std::move(timeline), kernel, is_replayed);
}

double ElapsedUs(const CoreId& core) { return current_model->ElapsedUs(core); }

}  // namespace ascend_sim::timing
