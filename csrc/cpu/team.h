// Threads of our own, for a process that cannot use torch's.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <thread>
#include <vector>

namespace ascend_ops::cpu {

struct Job {
  int workers;
  void (*work)(const void* context, int worker);
  const void* context;
};

// Its threads stay between jobs, as starting one takes as long as a small layer.
class Team {
 public:
  ~Team();

  // For one caller at a time, which is worker 0.
  void Run(const Job& job);

 private:
  void Serve(int worker, int64_t round);
  template <typename Condition>
  void WaitUntil(const Condition& holds);
  void WakeAll();

  std::vector<std::thread> threads_;
  const Job* job_ = nullptr;  // null tells them to end
  std::atomic<int64_t> round_{0}, busy_{0};
  std::mutex mutex_;
  std::condition_variable changed_;
};

}  // namespace ascend_ops::cpu
