// TPipe and its queues, built on the same flags that a program could set by hand.
#include "sim/include/ascendc/queue.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "sim/core/call.h"
#include "sim/include/ascendc/system.h"

namespace ascend_sim {

using AscendC::HardEvent;
using AscendC::TEventID;

struct PipeState {
  enum class Use { kFree, kHeld, kQueued };
  struct Slot {
    QueueBuffer buffer;
    Use use = Use::kFree;
    // Raised by FreeTensor while free, and by EnQue while queued.
    std::optional<TEventID> event = {};
    HardEvent kind = HardEvent::MAX;
  };
  struct Queue {
    HardEvent filled, freed;
    size_t depth;
    const Pool* pool;
    std::vector<Slot> slots = {};
    std::deque<size_t> queued = {};
    size_t cursor = 0;
  };

  AscendC::TPipe* owner = nullptr;
  std::array<uint64_t, kBufferCount> reserved_bytes = {};
  int buffer_count = 0;
  std::vector<Queue> queues = {};
  std::array<uint8_t, static_cast<int>(HardEvent::MAX) + 1> taken_ids = {};  // a bit for each
};

namespace {

using Use = PipeState::Use;

constexpr int kMostBuffers = 64;

PipeState& PipeOf(Call& call) {
  call.Require(call.core.pipe != nullptr, "the kernel has no TPipe");
  return *call.core.pipe;
}

PipeState::Queue& QueueOf(Call& call, int queue) {
  auto& queues = PipeOf(call).queues;
  call.Require(queue >= 0 && queue < static_cast<int>(queues.size()),
               "the queue has no buffers. Call TPipe::InitBuffer first");
  return queues[queue];
}

PipeState::Slot& HeldSlot(Call& call, PipeState::Queue& queue, const TensorRef& tensor) {
  const auto slot =
      std::find_if(queue.slots.begin(), queue.slots.end(),
                   [&](const PipeState::Slot& s) { return s.buffer.address == tensor.begin; });
  call.Require(slot != queue.slots.end() && tensor.buffer != Buffer::MAX,
               "the tensor is not from this queue");
  call.Require(slot->use == Use::kHeld, "the tensor is ",
               slot->use == Use::kFree ? "already free" : "still in the queue");
  return *slot;
}

TEventID TakeId(Call& call, HardEvent event, bool keeps) {
  uint8_t& taken = PipeOf(call).taken_ids[static_cast<int>(event)];
  const int id = __builtin_ctz(~unsigned{taken});
  if (id >= kEventIdCount) {
    call.Fail(FindingKind::kCapacity, "all ", kEventIdCount,
              " ids of this event are in use. Use fewer buffers at this position, or release ids");
  }
  taken |= keeps << id;
  return id;
}

// The M_MTE1 flags that a TPipe sets as it starts, for L0A, L0B and the bias, and takes as it ends.
int PrimedFlagCount(Call& call) { return call.core.id.is_cube && !call.Is3510() ? 3 : 0; }

void Raise(Call& call, HardEvent event, PipeState::Slot& slot) {
  slot.event = TakeId(call, event, true);
  slot.kind = event;
  SetEvent(call.instruction.name, event, *slot.event, call.instruction.site);
}

void Await(Call& call, PipeState::Slot& slot) {
  if (!slot.event) return;
  const HardEvent event = slot.kind;
  WaitEvent(call.instruction.name, event, *slot.event, call.instruction.site);
  PipeOf(call).taken_ids[static_cast<int>(event)] &= ~(1 << *slot.event);
  slot.event.reset();
}

void Drain(Call& call, PipeState::Queue& queue) {
  for (PipeState::Slot& slot : queue.slots) {
    if (slot.use == Use::kFree) Await(call, slot);
  }
}

QueueBuffer ReserveInPool(Call& call, Pool& pool, Buffer buffer, uint64_t bytes, bool counts) {
  call.Require(pool.space.bytes > 0, "the TBufPool has no space. Call InitBufPool first");
  call.Require(buffer == pool.buffer, "the TBufPool is in ", Name(pool.buffer), ", not ",
               Name(buffer));
  if ((pool.buffers += counts) > pool.most_buffers)
    call.Fail(FindingKind::kCapacity, "the TBufPool's bufIDSize allows ", pool.most_buffers,
              " buffers");
  const uint64_t used = pool.used_bytes + RoundUp(bytes, kBlockBytes);
  if (used > pool.space.bytes)
    call.Fail(FindingKind::kCapacity, "this needs ", used, " B of a TBufPool of ",
              pool.space.bytes);
  const uint32_t offset = std::exchange(pool.used_bytes, used);
  return {pool.space.address + offset, pool.used_bytes - offset};
}

// A pool does not count as one of the buffers.
QueueBuffer Reserve(Call& call, Pool* pool, AscendC::TPosition position, uint64_t bytes,
                    bool counts = true) {
  PipeState& pipe = PipeOf(call);
  const Buffer buffer = BufferAt(position);
  call.Require(buffer != Buffer::GM && buffer != Buffer::MAX, "the position is not on the chip");
  if (pool) return ReserveInPool(call, *pool, buffer, bytes, counts);
  if ((pipe.buffer_count += counts) > kMostBuffers)
    call.Fail(FindingKind::kCapacity, "a TPipe holds at most ", kMostBuffers, " buffers");
  uint64_t& reserved = pipe.reserved_bytes[static_cast<int>(buffer)];
  const uint64_t address = reserved;
  reserved += RoundUp(bytes, kBlockBytes);
  call.RequireCapacity(buffer, reserved);
  return {static_cast<uint32_t>(address), static_cast<uint32_t>(reserved - address)};
}

// The pipes that fill and that empty a queue's buffers.
std::pair<pipe_t, pipe_t> PipesOf(Call& call, Buffer from, Buffer to) {
  if (from == Buffer::GM && to == Buffer::UB) return {PIPE_MTE2, PIPE_V};
  if (from == Buffer::UB && to == Buffer::GM) return {PIPE_V, PIPE_MTE3};
  if (from == Buffer::UB && to == Buffer::UB) return {PIPE_MTE2, PIPE_MTE3};
  if (from == Buffer::GM && to == Buffer::L1) return {PIPE_MTE2, PIPE_MTE1};
  if (from == Buffer::L1 && (to == Buffer::L0A || to == Buffer::L0B || to == Buffer::BIAS))
    return {PIPE_MTE1, PIPE_M};
  if (to == Buffer::FIXBUF) return {PIPE_FIX, PIPE_FIX};
  if (from == Buffer::L0C && to == Buffer::GM) return {PIPE_M, PIPE_FIX};
  call.Fail(FindingKind::kUnsupported, "the simulator has no queue from ", Name(from), " to ",
            Name(to));
}

void EndTenancy(Site site) {
  if (current_core && current_core->before_pipe_ends)
    std::exchange(current_core->before_pipe_ends, nullptr)(site);
}

}  // namespace

void OpenPipe(AscendC::TPipe* pipe, Site site) {
  // A TPipe may be a member of an object that the host builds too.
  if (!current_core) return;
  AscendC::InitSocState(site);
  Call call("TPipe", site);
  call.Require(!call.core.pipe, "the kernel already has a TPipe. Destroy that one first");
  call.Require(!call.settings.strict || !call.core.has_static_tensors,
               "a kernel with static tensors must not have a TPipe too");
  call.core.pipe = std::make_shared<PipeState>();
  call.core.pipe->owner = pipe;
  for (int id = 0; id < PrimedFlagCount(call); ++id) {
    SetEvent("TPipe", HardEvent::M_MTE1, TakeId(call, HardEvent::M_MTE1, true), site);
  }
}

void ResetPipe(Site site) {
  EndTenancy(site);
  Call call("TPipe::Reset", site);
  PipeState& pipe = PipeOf(call);
  for (PipeState::Queue& queue : pipe.queues) Drain(call, queue);
  pipe = {pipe.owner};
  for (int id = 0; id < PrimedFlagCount(call); ++id) TakeId(call, HardEvent::M_MTE1, true);
  AscendC::InitSocState(site);
}

void ClosePipe(Site site) {
  if (!current_core) return;
  EndTenancy(site);
  Call call("TPipe::Destroy", site);
  for (PipeState::Queue& queue : PipeOf(call).queues) Drain(call, queue);
  for (int id = 0; id < PrimedFlagCount(call); ++id) {
    WaitEvent("TPipe::Destroy", HardEvent::M_MTE1, id, site);
  }
  call.core.pipe.reset();
  Call("TPipe::Destroy", site).Issue(InstructionKind::kBarrier, PIPE_ALL);
}

AscendC::TPipe* CurrentPipe(Site site) {
  Call call("GetTPipePtr", site);
  return PipeOf(call).owner;
}

TEventID TakeEventId(HardEvent event, bool keeps, Site site) {
  Call call(keeps ? "AllocEventID" : "FetchEventID", site);
  call.Require(event < HardEvent::MAX, "the event is not a HardEvent");
  return TakeId(call, event, keeps);
}

void ReleaseEventId(HardEvent event, TEventID id, Site site) {
  Call call("ReleaseEventID", site);
  call.RequireRange("id", id, 0, kEventIdCount - 1);
  PipeOf(call).taken_ids[static_cast<int>(event)] &= ~(1 << id);
}

void Fence(const char* name, HardEvent event, Site site) {
  const TEventID id = TakeEventId(event, false, site);
  SetEvent(name, event, id, site);
  WaitEvent(name, event, id, site);
}

QueueBuffer ReserveBuffer(Pool* pool, AscendC::TPosition position, uint32_t bytes, Site site) {
  Call call("InitBuffer", site);
  return Reserve(call, pool, position, bytes);
}

void CreatePool(Pool* parent, Pool& pool, AscendC::TPosition position, uint32_t bytes,
                const Pool* shared, Site site) {
  Call call("InitBufPool", site);
  call.RequireRange("len", bytes, 1, shared ? shared->space.bytes : UINT32_MAX);
  call.Require(!shared || shared->buffer == pool.buffer, "shareBuf is in another buffer");
  pool = {pool.buffer, pool.most_buffers,
          shared ? shared->space : Reserve(call, parent, position, bytes, false)};
}

void ResetPool(Pool& pool, Site site) {
  if (!current_core || !current_core->pipe) return;
  Call call("TBufPool::Reset", site);
  for (PipeState::Queue& queue : PipeOf(call).queues) {
    if (queue.pool == &pool) Drain(call, queue);
  }
  pool.used_bytes = pool.buffers = 0;
}

TensorRef FreeUb(Site site) {
  // The top of UB holds a message for Matmul.
  constexpr uint64_t kMessageBytes = 64;
  Call call("PopStackBuffer", site);
  const uint64_t begin = PipeOf(call).reserved_bytes[static_cast<int>(Buffer::UB)];
  const uint64_t kept = call.settings.strict || call.Is3510() ? kSystemUbBytes : kMessageBytes;
  const uint64_t end = std::max(begin, CapacityOf(Buffer::UB, call.arch) - kept);
  return {Buffer::UB, DType::kUInt8, false, begin, begin, end};
}

QueueBuffer SliceBuffer(QueueBuffer buffer, uint64_t offset, uint64_t bytes, Site site) {
  Call call("TBuf::Get", site);
  if (offset % kBlockBytes != 0)
    call.Fail(FindingKind::kMisaligned, "bufOffset is ", offset, ", not a multiple of 32 B");
  if (offset + bytes > buffer.bytes) {
    call.Fail(FindingKind::kOutOfBounds, "this asks for bytes ", Span{offset, offset + bytes},
              " of a TBuf of ", buffer.bytes, " B");
  }
  return {static_cast<uint32_t>(buffer.address + offset), static_cast<uint32_t>(bytes)};
}

int CreateQueue(Pool* pool, AscendC::TPosition position, Buffer from, Buffer to, int depth,
                int buffers, uint32_t bytes, Site site) {
  Call call("InitBuffer", site);
  call.RequireRange("num", buffers, 1, kMostBuffers);
  call.RequireRange("len", bytes, 1, UINT32_MAX);
  const auto [producer, consumer] = PipesOf(call, from, to);
  PipeState::Queue queue{static_cast<HardEvent>(EventOf(producer, consumer)),
                         static_cast<HardEvent>(EventOf(consumer, producer)),
                         static_cast<size_t>(depth), pool};
  for (int i = 0; i < buffers; ++i) queue.slots.push_back({Reserve(call, pool, position, bytes)});
  PipeOf(call).queues.push_back(std::move(queue));
  return PipeOf(call).queues.size() - 1;
}

QueueBuffer AllocateFromQueue(int index, Site site) {
  Call call("AllocTensor", site);
  PipeState::Queue& queue = QueueOf(call, index);
  for (size_t tries = 0; tries < queue.slots.size(); ++tries) {
    PipeState::Slot& slot = queue.slots[queue.cursor++ % queue.slots.size()];
    if (slot.use != Use::kFree) continue;
    Await(call, slot);
    slot.use = Use::kHeld;
    return slot.buffer;
  }
  call.Fail(FindingKind::kDeadlock, "the scalar unit waits for a free buffer, and all ",
            queue.slots.size(),
            " of the queue's are in use. Call FreeTensor on each tensor once it has been used");
}

void FreeToQueue(int index, const TensorRef& tensor, Site site) {
  Call call("FreeTensor", site);
  PipeState::Queue& queue = QueueOf(call, index);
  PipeState::Slot& slot = HeldSlot(call, queue, tensor);
  Raise(call, queue.freed, slot);
  slot.use = Use::kFree;
}

void Enqueue(int index, const TensorRef& tensor, Site site, Buffer from, Buffer to) {
  Call call("EnQue", site);
  PipeState::Queue& queue = QueueOf(call, index);
  PipeState::Slot& slot = HeldSlot(call, queue, tensor);
  if (queue.queued.size() == queue.depth) {
    call.Fail(FindingKind::kCapacity, "the queue already holds its depth of ", queue.depth,
              ". DeQue first, or declare it deeper");
  }
  HardEvent event = queue.filled;
  if (from != Buffer::MAX) {
    const auto [producer, consumer] = PipesOf(call, from, to);
    event = static_cast<HardEvent>(EventOf(producer, consumer));
  }
  Raise(call, event, slot);
  slot.use = Use::kQueued;
  queue.queued.push_back(&slot - queue.slots.data());
}

QueueBuffer Dequeue(int index, Site site, const TensorRef* tensor) {
  Call call("DeQue", site);
  PipeState::Queue& queue = QueueOf(call, index);
  const auto next = std::find_if(queue.queued.begin(), queue.queued.end(), [&](size_t slot) {
    return !tensor || queue.slots[slot].buffer.address == tensor->begin;
  });
  if (next == queue.queued.end())
    call.Fail(FindingKind::kDeadlock,
              "it waits for a tensor, and the queue is empty. EnQue one first");
  PipeState::Slot& slot = queue.slots[*next];
  queue.queued.erase(next);
  Await(call, slot);
  slot.use = Use::kHeld;
  return slot.buffer;
}

void DrainQueueEvents(int index, Site site) {
  Call call("FreeAllEvent", site);
  Drain(call, QueueOf(call, index));
}

int QueuedCount(int index, Site site) {
  Call call("GetTensorCountInQue", site);
  return QueueOf(call, index).queued.size();
}

int IdleCount(int index, Site site) {
  Call call("HasIdleBuffer", site);
  const auto& slots = QueueOf(call, index).slots;
  return std::count_if(slots.begin(), slots.end(),
                       [](const PipeState::Slot& slot) { return slot.use == Use::kFree; });
}

}  // namespace ascend_sim
