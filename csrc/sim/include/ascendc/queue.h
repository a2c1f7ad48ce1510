// TPipe, TQue and TBuf: buffers handed out in order, with the flags that guard them.
#pragma once

#include "ascendc/sync.h"
#include "ascendc/tensor.h"

namespace AscendC {

using TEventID = int8_t;
class TPipe;

// Hints that save scalar time. None changes a result.
struct TQueConfig {
  bool nd2nz = false;
  bool nz2nd = false;
  bool scmBlockGroup = false;
  uint32_t bufferLen = 0;
  uint32_t bufferNumber = 0;
  uint32_t consumerSize = 0;
  TPosition consumer[8] = {};
  bool enableStaticEvtId = false;
  bool enableLoopQueue = false;
};

constexpr TQueConfig GetTQueConfig(bool nd2nz, bool nz2nd, bool scmBlockGroup, uint32_t bufferLen,
                                   uint32_t bufferNumber, uint32_t consumerSize, const TPosition*,
                                   bool enableStaticEvtId, bool enableLoopQueue = false) {
  return {nd2nz,        nz2nd, scmBlockGroup,     bufferLen,      bufferNumber,
          consumerSize, {},    enableStaticEvtId, enableLoopQueue};
}

}  // namespace AscendC

namespace ascend_sim {

struct QueueBuffer {
  uint32_t address;
  uint32_t bytes;
};

// What a TBufPool has to give out.
struct Pool {
  Buffer buffer;
  int most_buffers;
  QueueBuffer space = {0, 0};
  uint32_t used_bytes = 0;
  int buffers = 0;
};

// The state lives in the core; a queue is its number there.
inline constexpr int kNoQueue = -1;

void OpenPipe(AscendC::TPipe* pipe, Site site);
void ResetPipe(Site site);
void ClosePipe(Site site);
AscendC::TPipe* CurrentPipe(Site site);
AscendC::TEventID TakeEventId(AscendC::HardEvent event, bool keeps, Site site);
void ReleaseEventId(AscendC::HardEvent event, AscendC::TEventID id, Site site);

// Sets a flag that is free, and waits for it.
void Fence(const char* name, AscendC::HardEvent event, Site site);

// A null `pool` stands for the TPipe.
QueueBuffer ReserveBuffer(Pool* pool, AscendC::TPosition position, uint32_t bytes, Site site);
void CreatePool(Pool* parent, Pool& pool, AscendC::TPosition position, uint32_t bytes,
                const Pool* shared, Site site);
void ResetPool(Pool& pool, Site site);
// What the TPipe has not given out.
TensorRef FreeUb(Site site);
QueueBuffer SliceBuffer(QueueBuffer buffer, uint64_t offset, uint64_t bytes, Site site);
int CreateQueue(Pool* pool, AscendC::TPosition position, Buffer from, Buffer to, int depth,
                int buffers, uint32_t bytes, Site site);
QueueBuffer AllocateFromQueue(int queue, Site site);
void FreeToQueue(int queue, const TensorRef& tensor, Site site);
// The flag is the queue's own, unless `from` and `to` name another path.
void Enqueue(int queue, const TensorRef& tensor, Site site, Buffer from = Buffer::MAX,
             Buffer to = Buffer::MAX);
// The oldest, unless `tensor` names one.
QueueBuffer Dequeue(int queue, Site site, const TensorRef* tensor = nullptr);
void DrainQueueEvents(int queue, Site site);
int QueuedCount(int queue, Site site);
int IdleCount(int queue, Site site);

// Where a TQue's data comes from and goes to.
constexpr AscendC::TPosition QueueSource(AscendC::TPosition position) {
  using P = AscendC::TPosition;
  if (position == P::A2 || position == P::B2 || position == P::C2) return P::A1;
  const bool is_loaded = position == P::VECIN || BufferAt(position) == Buffer::L1;
  return is_loaded ? P::GM : position;
}

constexpr AscendC::TPosition QueueDestination(AscendC::TPosition position) {
  using P = AscendC::TPosition;
  return position == P::VECOUT || position == P::CO1 ? P::GM : position;
}

class Allocator;

template <typename T>
AscendC::LocalTensor<T> TensorIn(AscendC::TPosition position, QueueBuffer buffer) {
  return TensorAccess::Make<AscendC::LocalTensor<T>>(position, buffer.address, buffer.bytes);
}

}  // namespace ascend_sim

namespace AscendC {

template <TPosition src, TPosition dst, int32_t depth, auto mask = 0>
class TQueBind {
  using Site = ascend_sim::Site;

 public:
  template <typename T>
  void AllocTensor(LocalTensor<T>& tensor, Site site = Site()) {
    static_assert(depth == 0, "only a queue of depth 0 works in place");
    tensor = ascend_sim::TensorIn<T>(kPosition, AllocateFromQueue(queue_, site));
  }
  template <typename T>
  LocalTensor<T> AllocTensor(Site site = Site()) {
    static_assert(depth > 0, "a queue of depth 0 takes the tensor as an argument");
    return ascend_sim::TensorIn<T>(kPosition, AllocateFromQueue(queue_, site));
  }
  template <typename T>
  void FreeTensor(LocalTensor<T>& tensor, Site site = Site()) {
    FreeToQueue(queue_, tensor, site);
  }
  template <typename T>
  bool EnQue(const LocalTensor<T>& tensor, Site site = Site()) {
    Enqueue(queue_, tensor, site);
    return true;
  }
  template <typename T>
  LocalTensor<T> DeQue(Site site = Site()) {
    static_assert(depth > 0, "a queue of depth 0 takes the tensor as an argument");
    return ascend_sim::TensorIn<T>(kPosition, Dequeue(queue_, site));
  }
  template <typename T>
  void DeQue(LocalTensor<T>& tensor, Site site = Site()) {
    static_assert(depth == 0, "only a queue of depth 0 works in place");
    Dequeue(queue_, site, ascend_sim::PointerTo(tensor));
  }
  template <TPosition from, TPosition to, typename T>
  bool EnQue(const LocalTensor<T>& tensor, Site site = Site()) {
    Enqueue(queue_, tensor, site, ascend_sim::BufferAt(from), ascend_sim::BufferAt(to));
    return true;
  }
  template <TPosition, TPosition, typename T>
  LocalTensor<T> DeQue(Site site = Site()) {
    return DeQue<T>(site);
  }

  int32_t GetTensorCountInQue(Site site = Site()) { return QueuedCount(queue_, site); }
  bool HasTensorInQue(Site site = Site()) { return QueuedCount(queue_, site) > 0; }
  bool VacantInQue(Site site = Site()) { return QueuedCount(queue_, site) < depth; }
  bool HasIdleBuffer(Site site = Site()) { return IdleCount(queue_, site) > 0; }
  void FreeAllEvent(Site site = Site()) { DrainQueueEvents(queue_, site); }

 private:
  friend ascend_sim::Allocator;
  static constexpr TPosition kPosition = ascend_sim::BufferAt(dst) == Hardware::GM ? src : dst;
  int queue_ = ascend_sim::kNoQueue;
};

template <TPosition pos, int32_t depth, auto mask = 0>
class TQue : public TQueBind<ascend_sim::QueueSource(pos), ascend_sim::QueueDestination(pos), depth,
                             mask> {};

template <TPosition pos = TPosition::LCM>
class TBuf {
  using Site = ascend_sim::Site;

 public:
  template <typename T>
  LocalTensor<T> Get(Site site = Site()) {
    return ascend_sim::TensorIn<T>(pos, SliceBuffer(buffer_, 0, buffer_.bytes, site));
  }
  template <typename T>
  LocalTensor<T> Get(uint32_t len, Site site = Site()) {
    return GetWithOffset<T>(len, 0, site);
  }
  template <typename T>
  LocalTensor<T> GetWithOffset(uint32_t size, uint32_t bufOffset, Site site = Site()) {
    const uint64_t bytes = ascend_sim::BytesOf<T>(size);
    return ascend_sim::TensorIn<T>(pos, SliceBuffer(buffer_, bufOffset, bytes, site));
  }

  // So that a TBuf can stand in for a queue. They synchronise nothing.
  template <typename T>
  LocalTensor<T> AllocTensor(Site site = Site()) {
    return Get<T>(site);
  }
  template <typename T>
  LocalTensor<T> DeQue(Site site = Site()) {
    return Get<T>(site);
  }
  template <typename T>
  void EnQue(const LocalTensor<T>&) {}
  template <typename T>
  void FreeTensor(LocalTensor<T>&) {}

 private:
  friend ascend_sim::Allocator;
  ascend_sim::QueueBuffer buffer_{0, 0};
};

template <TPosition pos, int32_t depth = 1, auto mask = 0>
using TSCM = TQueBind<pos, TPosition::TSCM, depth, mask>;

}  // namespace AscendC

namespace ascend_sim {

// What TPipe and TBufPool share.
class Allocator {
  using TPosition = AscendC::TPosition;

 public:
  template <TPosition src, TPosition dst, int32_t depth, auto mask>
  bool InitBuffer(AscendC::TQueBind<src, dst, depth, mask>& que, uint8_t num, uint32_t len,
                  Site site = Site()) {
    que.queue_ = CreateQueue(OwnPool(), que.kPosition, BufferAt(src), BufferAt(dst),
                             depth ? depth : num, num, len, site);
    return true;
  }
  template <TPosition pos>
  bool InitBuffer(AscendC::TBuf<pos>& buf, uint32_t len, Site site = Site()) {
    buf.buffer_ = ReserveBuffer(OwnPool(), pos, len, site);
    return true;
  }
  template <typename Part>
  bool InitBufPool(Part& bufPool, uint32_t len, Site site = Site()) {
    CreatePool(OwnPool(), bufPool.pool_, Part::poolPos, len, nullptr, site);
    return true;
  }
  template <typename Part>
  bool InitBufPool(Part& bufPool, uint32_t len, Allocator& shareBuf, Site site = Site()) {
    CreatePool(OwnPool(), bufPool.pool_, Part::poolPos, len, &shareBuf.pool_, site);
    return true;
  }

 protected:
  Pool pool_{Buffer::MAX, 0};

 private:
  Pool* OwnPool() { return pool_.buffer == Buffer::MAX ? nullptr : &pool_; }
};

}  // namespace ascend_sim

namespace AscendC {

template <TPosition pos, uint32_t bufIDSize = 4>
class TBufPool : public ascend_sim::Allocator {
  using Site = ascend_sim::Site;

 public:
  static constexpr TPosition poolPos = pos;

  TBufPool(Site site = Site()) : site_(site) { pool_ = {ascend_sim::BufferAt(pos), bufIDSize}; }
  ~TBufPool() { Reset(site_); }
  void Reset(Site site = Site()) { ResetPool(pool_, site); }

 private:
  Site site_;
};

template <typename T, TPosition pos>
bool PopStackBuffer(LocalTensor<T>& popLocal, ascend_sim::Site site = ascend_sim::Site()) {
  static_assert(ascend_sim::BufferAt(pos) == Hardware::UB, "the stack is in UB");
  const ascend_sim::TensorRef free = FreeUb(site);
  popLocal = ascend_sim::TensorAccess::Make<LocalTensor<T>>(pos, free.begin, free.end - free.begin);
  return true;
}

class TPipe : public ascend_sim::Allocator {
  using Site = ascend_sim::Site;

 public:
  TPipe(Site site = Site()) : site_(site) { Init(site); }
  TPipe(const TPipe&) = delete;
  ~TPipe() {
    if (is_open_) Destroy(site_);
  }

  void Init(Site site = Site()) {
    OpenPipe(this, site);
    is_open_ = true;
  }
  void Reset(Site site = Site()) { ResetPipe(site); }
  void Destroy(Site site = Site()) {
    ClosePipe(site);
    is_open_ = false;
  }

  template <HardEvent evt>
  TEventID AllocEventID(Site site = Site()) {
    return TakeEventId(evt, true, site);
  }
  template <HardEvent evt>
  void ReleaseEventID(TEventID id, Site site = Site()) {
    ReleaseEventId(evt, id, site);
  }
  template <HardEvent evt>
  TEventID FetchEventID(Site site = Site()) {
    return TakeEventId(evt, false, site);
  }
  TEventID FetchEventID(HardEvent evt, Site site = Site()) { return TakeEventId(evt, false, site); }

 private:
  Site site_;
  bool is_open_ = false;
};

}  // namespace AscendC

inline AscendC::TPipe* GetTPipePtr(ascend_sim::Site site = ascend_sim::Site()) {
  return CurrentPipe(site);
}
