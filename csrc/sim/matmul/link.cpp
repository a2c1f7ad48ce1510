#include "sim/matmul/link.h"

#include <deque>
#include <utility>

#include "sim/core/global_memory.h"
#include "sim/include/ascendc/data_copy.h"

namespace ascend_sim::matmul {

// What a core keeps for the Matmul library.
struct CoreState {
  struct Message {
    uint64_t signal;
    Claim claim;
    Work work;
    Site site;
  };

  // On a cube core.
  std::optional<Cube> cube;

  // On a vector core. They outlast it, as its block does.
  bool has_session = false;
  uint64_t workspace = 0;
  std::deque<Message> outbox;
  std::vector<uint64_t> replies;  // their signals
  uint64_t replies_asked = 0, replies_awaited = 0;
  std::vector<Span> mirrored;  // of UB: what the cube core may still be reading
};

namespace {

constexpr int kMostObjects = 4;
constexpr uint64_t kMirrorBytes = 256 * 1024;
constexpr const char* kRegister = "REGIST_MATMUL_OBJ";

CoreState& StateOf(Core& core) {
  if (!core.matmul) core.matmul = std::make_shared<CoreState>();
  return *core.matmul;
}

Cube& CubeOf(Core& core) {
  CoreState& state = StateOf(core);
  if (!state.cube) {
    state.cube.emplace();
    core.before_pipe_ends = [&state](Site site) {
      state.cube->Drain(site);
      state.cube.reset();
    };
  }
  return *state.cube;
}

CoreState& RequireSession(Call& call) {
  CoreState& state = StateOf(call.core);
  call.Require(state.has_session,
               "no cube core serves this Matmul. Call REGIST_MATMUL_OBJ first, in a function that "
               "has not returned yet, or define ASCENDC_CUBE_ONLY to run it on the cube core");
  return state;
}

// To the checker and the timing model, a message or a reply is a cross-core flag.
SyncDetail SyncOf(uint64_t signal) { return {PIPE_S, PIPE_S, 0, 2, signal, 1}; }

uint64_t Signal(Call& call, pipe_t pipe, Core& receiver) {
  static uint64_t count = 0;  // launches hold the device's lock
  const uint64_t signal = uint64_t{0xFE} << 56 | count++;
  call.instruction.sync = SyncOf(signal);
  call.Issue(InstructionKind::kCrossCoreSet, pipe);
  receiver.signals[kMessageCounter] = {{signal, call.instruction.site}};
  return signal;
}

void Receive(const char* name, uint64_t signal, Site site) {
  Call call(name, site);
  call.instruction.sync = SyncOf(signal);
  call.Issue(InstructionKind::kCrossCoreWait, PIPE_S);
}

template <typename Condition>
void SleepUntil(const char* name, Site site, Condition holds) {
  Call call(name, site);
  call.core.awaited_id = kMessageCounter;
  while (!holds()) {
    call.core.signals[kMessageCounter].clear();
    call.core.fiber.Suspend();
  }
  call.core.awaited_id.reset();
}

// The clients take turns.
void Serve(Core& core, Site site) {
  const int clients = core.execution->CoresPerBlock(false);
  const auto outbox = [&](int client) -> auto& {
    return StateOf(*core.execution->Peer(core, client)).outbox;
  };
  const auto wants_both = [&](int client) {
    return clients == 2 && !outbox(client).empty() &&
           outbox(client).front().claim == Claim::kForBoth;
  };
  int client = clients - 1;
  bool is_held = false;
  const auto choose = [&] {
    if (is_held) return !outbox(client).empty();
    for (int tries = 0; tries < clients; ++tries) {
      client = (client + 1) % clients;
      if (!outbox(client).empty() && (!wants_both(client) || wants_both(1 - client))) return true;
    }
    return false;
  };
  const auto take = [&](int from) {
    CoreState::Message message = std::move(outbox(from).front());
    outbox(from).pop_front();
    Receive("Matmul", message.signal, message.site);
    return message;
  };
  for (int open = clients; open > 0;) {
    SleepUntil(kRegister, site, choose);
    const bool is_for_both = wants_both(client) && wants_both(1 - client);
    if (is_for_both) take(1), client = 0;
    const CoreState::Message message = take(client);
    if (message.work) message.work({CubeOf(core), client, message.site, is_for_both});
    if (message.claim != Claim::kUnchanged) is_held = message.claim == Claim::kHoldsL0c;
    open -= message.claim == Claim::kQuits;
  }
}

}  // namespace

void Service::Reply(pipe_t pipe) const {
  for (int sub_block = 0; client && sub_block < 2; ++sub_block) {
    if (sub_block != *client && !answers_both) continue;
    Call call("Matmul", site);
    Core& receiver = *call.core.execution->Peer(call.core, sub_block);
    StateOf(receiver).replies.push_back(Signal(call, pipe, receiver));
  }
}

uint64_t Send(const char* name, Claim claim, int64_t replies, Work work, Site site) {
  Call call(name, site);
  CoreState& state = RequireSession(call);
  const uint64_t signal = Signal(call, PIPE_MTE3, *call.core.execution->Peer(call.core, 0));
  state.outbox.push_back({signal, claim, std::move(work), site});
  return std::exchange(state.replies_asked, state.replies_asked + replies);
}

void AwaitReply(const char* name, uint64_t number, Site site) {
  CoreState& state = StateOf(RequireCore(name, site));
  if (number + 1 == state.replies_awaited) return;
  SleepUntil(name, site, [&] { return number < state.replies.size(); });
  Receive(name, state.replies[number], site);
  state.replies_awaited = number + 1;
}

void RunHere(const char* name, const Work& work, Site site) {
  if (Call(name, site).RunsOnCube(PIPE_S)) work({CubeOf(*current_core), std::nullopt, site});
}

TensorRef Mirror(const char* name, const TensorRef& in_ub, Site site) {
  Call call(name, site);
  const uint64_t workspace = RequireSession(call).workspace;
  return {Buffer::GM, in_ub.dtype, false,
          workspace + call.core.id.physical * kMirrorBytes + in_ub.address, workspace};
}

TensorRef CopyToMirror(const char* name, const TensorRef& in_ub, Site site) {
  const TensorRef mirror = Mirror(name, in_ub, site);
  Call(name, site).RequireSupport(in_ub.end != kNoEnd, "the tensor in UB has no size");
  const Span span{in_ub.address, in_ub.end};
  std::vector<Span>& mirrored = StateOf(*current_core).mirrored;
  if (std::any_of(mirrored.begin(), mirrored.end(),
                  [&](Span other) { return other.begin < span.end && span.begin < other.end; })) {
    const Work reply = [](const Service& service) { service.Reply(PIPE_MTE2); };
    AwaitReply(name, Send(name, Claim::kUnchanged, 1, reply, site), site);
    mirrored.clear();
  }
  mirrored.push_back(span);
  Fence(AscendC::HardEvent::MTE2_MTE3, site);
  CopyBlocks(mirror, in_ub,
             AscendC::DataCopyParams(1, CeilDiv(span.end - span.begin, kBlockBytes), 0, 0), site);
  return mirror;
}

Session::Session(const void* workspace, int objects, Site site) : site_(site) {
  Core& core = RequireCore(kRegister, site);
  {
    Call call(kRegister, site);
    if (core.execution->CoresPerBlock(true) == 0 || core.execution->CoresPerBlock(false) == 0) {
      call.Fail(FindingKind::kDeadlock,
                "this Matmul needs both kinds of core. Declare the kernel __mix__(1, 2), or define "
                "ASCENDC_CUBE_ONLY before the #include and declare it __cube__");
    }
    call.RequireRange("the number of objects", objects, 1, kMostObjects);
    const auto address = reinterpret_cast<uintptr_t>(workspace);
    const Allocation* allocation = FindAllocation(address);
    call.Require(
        allocation && allocation->Holds(address, call.settings.chip->vector_cores * kMirrorBytes),
        "workspace is ", allocation ? "too small" : "not in GM",
        ". It must be the system's, of GetLibApiWorkSpaceSize() bytes. In a direct launch, "
        "mark that parameter __kfc_workspace__");
    CoreState& state = StateOf(core);
    call.Require(!state.has_session, "an earlier one has not ended. Register all objects at once");
    state.has_session = !core.id.is_cube;
    state.workspace = address;
  }
  if (core.id.is_cube) {
    Serve(core, site);
    return;
  }
  core.forward_to_cube = [](const TensorRef& dst, std::function<void(const TensorRef&)> copy,
                            Site site) {
    const Work work = [=](const Service& service) {
      const TensorRef place = service.cube.PlaceInL1(*service.client, dst, true, site);
      service.cube.CopyBetweenProducts([&] { copy(place); }, site);
    };
    Send("DataCopy", Claim::kUnchanged, 0, work, site);
  };
}

Session::~Session() {
  Core& core = *current_core;
  if (core.id.is_cube) return;
  Send(kRegister, Claim::kQuits, 0, nullptr, site_);
  StateOf(core).has_session = false;
  core.forward_to_cube = nullptr;
}

}  // namespace ascend_sim::matmul
