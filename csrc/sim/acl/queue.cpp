#include "sim/acl/queue.h"

#include <utility>

#include "sim/acl/error.h"

namespace ascend_sim::acl {
namespace {

// A real stream is finite too, and makes the host wait when it is full.
constexpr uint64_t kMaxPendingTasks = 2048;

struct Engine {
  // Held while any task runs. Recursive, because waiting for an event runs another queue.
  std::recursive_mutex mutex;
  Stream host;
  std::shared_ptr<const Order> host_order = std::make_shared<Order>();
};

Engine& TheEngine() {
  static auto* engine = new Engine;
  return *engine;
}

// A copy can succeed and still lead to a finding.
std::string Execute(const Task& task, Stream& stream) {
  const uint64_t findings = FindingCount();
  std::string failure = task(stream);
  return failure.empty() && FindingCount() > findings ? LastFinding() : failure;
}

}  // namespace

uint64_t Queue::Push(Task task) {
  std::unique_lock lock(mutex_);
  pending_.push_back({std::move(task), std::atomic_load(&TheEngine().host_order)});
  const uint64_t position = ++end_;
  lock.unlock();
  if (position > finished_ + kMaxPendingTasks) Advance(position - kMaxPendingTasks);
  return position;
}

uint64_t Queue::End() {
  std::lock_guard lock(mutex_);
  return end_;
}

void Queue::Advance(uint64_t position) {
  std::lock_guard running(TheEngine().mutex);
  while (finished_ < position) {
    std::unique_lock lock(mutex_);
    if (pending_.empty()) return;  // a host function is waiting for its own stream
    const Pending next = std::move(pending_.front());
    pending_.pop_front();
    lock.unlock();
    stream_.order.Join(*next.host_order);
    std::string failure = Execute(next.task, stream_);
    if (failure_.empty()) failure_ = std::move(failure);
    ++finished_;
  }
}

std::string Queue::RunThrough(uint64_t position) {
  std::lock_guard running(TheEngine().mutex);
  Advance(position);
  return std::exchange(failure_, {});
}

bool Queue::Poll(uint64_t position) {
  if (finished_ >= position) return true;
  const uint64_t asked_before = polled_.exchange(position);
  if (asked_before > finished_) Advance(std::min(asked_before, position));
  return finished_ >= position;
}

aclError Queue::Synchronize() {
  std::lock_guard running(TheEngine().mutex);
  std::string failure = RunThrough(End());
  return RunOnHost([&](Stream& host) {
    host.order.Join(stream_.order);
    return failure;
  });
}

aclError RunOnHost(const Task& task) {
  Engine& engine = TheEngine();
  std::lock_guard running(engine.mutex);
  std::string failure = Execute(task, engine.host);
  std::atomic_store(&engine.host_order, std::make_shared<const Order>(engine.host.order));
  return failure.empty() ? ACL_SUCCESS : Fail(ACL_ERROR_RT_AICORE_EXCEPTION, std::move(failure));
}

}  // namespace ascend_sim::acl
