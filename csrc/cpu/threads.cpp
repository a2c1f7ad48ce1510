#include "cpu/threads.h"

#include <dlfcn.h>
#include <pthread.h>

#include <cstdio>
#include <cstring>
#include <memory>

#include "cpu/team.h"

namespace ascend_ops::cpu {
namespace {

// Looks where torch's own calls resolve: a preloaded runtime first, then the one it ships.
template <typename Function>
Function* FindInTorch(const char* name) {
  void* symbol = dlsym(RTLD_DEFAULT, name);
  if (symbol == nullptr) {
    if (void* torch = dlopen("libtorch_cpu.so", RTLD_LAZY | RTLD_NOLOAD)) {
      symbol = dlsym(torch, name);
      dlclose(torch);
    }
  }
  return reinterpret_cast<Function*>(symbol);
}

// The GNU, LLVM and Intel runtimes all export these. Linking one could load a second pool.
struct OpenMp {
  using Parallel = void(void (*)(void*), void*, unsigned threads, unsigned flags);
  Parallel* parallel = FindInTorch<Parallel>("GOMP_parallel");
  int (*thread_index)() = FindInTorch<int()>("omp_get_thread_num");
  int (*team_size)() = FindInTorch<int()>("omp_get_num_threads");
};
const OpenMp openmp;

// Catches a fork that came before this library was loaded.
bool ForkedWithoutExec() {
  constexpr unsigned kForkNoExec = 0x40;  // PF_FORKNOEXEC in the flags field of proc(5)
  char line[512] = {};
  std::FILE* file = std::fopen("/proc/self/stat", "re");
  if (file == nullptr) return false;
  const size_t length = std::fread(line, 1, sizeof line - 1, file);
  std::fclose(file);
  const char* name_end = length > 0 ? std::strrchr(line, ')') : nullptr;
  unsigned flags = 0;
  return name_end != nullptr &&
         std::sscanf(name_end, ") %*c %*d %*d %*d %*d %*d %u", &flags) == 1 &&
         (flags & kForkNoExec) != 0;
}

// Stands in for the pool. Each calling thread has its own, as in OpenMP.
thread_local std::unique_ptr<Team> own_team;

// A forked child inherits the pool's bookkeeping but not its threads, and would wait for ever.
bool pool_usable = [] {
  pthread_atfork(nullptr, nullptr, [] {
    pool_usable = false;
    own_team.release();
  });
  return openmp.parallel && openmp.thread_index && openmp.team_size && !ForkedWithoutExec();
}();

void RunShareOfTeam(void* argument) {
  const Job& job = *static_cast<Job*>(argument);
  // The team is smaller than asked for inside another parallel region.
  for (int worker = openmp.thread_index(); worker < job.workers; worker += openmp.team_size()) {
    job.work(job.context, worker);
  }
}

}  // namespace

void RunWorkers(int threads, int workers, void (*work)(const void*, int), const void* context) {
  Job job{workers, work, context};
  if (workers == 1) {
    work(context, 0);
  } else if (pool_usable) {
    // Always the whole team: libgomp ends the threads that a smaller one leaves out.
    openmp.parallel(RunShareOfTeam, &job, threads, 0);
  } else {
    if (!own_team) own_team = std::make_unique<Team>();
    own_team->Run(job);
  }
}

}  // namespace ascend_ops::cpu
