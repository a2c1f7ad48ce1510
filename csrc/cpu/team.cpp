#include "cpu/team.h"

#include <chrono>
#include <exception>

namespace ascend_ops::cpu {

// The next layer is usually microseconds away, and waking from sleep takes longer.
constexpr std::chrono::microseconds kLongestSpin{1000};
constexpr int kLooksPerYield = 4096;

template <typename Condition>
void Team::WaitUntil(const Condition& holds) {
  for (const auto end = std::chrono::steady_clock::now() + kLongestSpin;
       std::chrono::steady_clock::now() < end; std::this_thread::yield()) {
    for (int look = 0; look < kLooksPerYield; ++look) {
      if (holds()) return;
    }
  }
  std::unique_lock lock(mutex_);
  changed_.wait(lock, holds);
}

void Team::WakeAll() {
  const std::lock_guard lock(mutex_);
  changed_.notify_all();
}

Team::~Team() {
  job_ = nullptr;
  ++round_;
  WakeAll();
  for (std::thread& thread : threads_) thread.join();
}

void Team::Serve(int worker, int64_t round) {
  for (;; ++round) {
    WaitUntil([&] { return round_ != round; });
    if (job_ == nullptr) return;
    if (worker < job_->workers) job_->work(job_->context, worker);
    if (--busy_ == 0) WakeAll();
  }
}

void Team::Run(const Job& job) {
  try {
    for (int worker = threads_.size() + 1; worker < job.workers; ++worker) {
      threads_.emplace_back(&Team::Serve, this, worker, round_.load());
    }
  } catch (const std::exception&) {
    // Out of threads: the caller does the rest.
  }
  job_ = &job;
  busy_ = threads_.size();
  ++round_;
  WakeAll();
  job.work(job.context, 0);
  for (int worker = threads_.size() + 1; worker < job.workers; ++worker) {
    job.work(job.context, worker);
  }
  WaitUntil([&] { return busy_ == 0; });
}

}  // namespace ascend_ops::cpu
