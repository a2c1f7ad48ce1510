// Hides AVX-512 and AMX from the libraries that this process loads next. Linux can make CPUID
// fault, and the handler answers in its place with those features' bits cleared.
#include <asm/prctl.h>
#include <cpuid.h>
#include <signal.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include <initializer_list>

namespace {

constexpr unsigned Bits(std::initializer_list<int> positions) {
  unsigned mask = 0;
  for (int position : positions) mask |= 1u << position;
  return mask;
}

bool AllowCpuid(bool allow) { return syscall(SYS_arch_prctl, ARCH_SET_CPUID, allow) == 0; }

void Answer(int, siginfo_t* info, void* context) {
  greg_t* registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
  const auto* code = reinterpret_cast<const unsigned char*>(registers[REG_RIP]);
  if (info->si_code != SI_KERNEL || code[0] != 0x0f || code[1] != 0xa2) {
    signal(SIGSEGV, SIG_DFL);  // A real fault, which now happens again.
    return;
  }
  const unsigned leaf = registers[REG_RAX], subleaf = registers[REG_RCX];
  unsigned a, b, c, d;
  AllowCpuid(true);
  __cpuid_count(leaf, subleaf, a, b, c, d);
  AllowCpuid(false);
  if (leaf == 7 && subleaf == 0) {
    b &= ~Bits({16, 17, 21, 26, 27, 28, 30, 31});  // F, DQ, IFMA, PF, ER, CD, BW, VL
    c &= ~Bits({1, 6, 11, 12, 14});                // VBMI, VBMI2, VNNI, BITALG, VPOPCNTDQ
    d &= ~Bits({2, 3, 8, 22, 23, 24, 25});         // 4VNNIW, 4FMAPS, VP2INTERSECT, FP16, AMX
  } else if (leaf == 7 && subleaf == 1) {
    a &= ~Bits({5, 21});  // BF16, AMX-FP16
    d &= ~Bits({19});     // AVX10
  }
  registers[REG_RAX] = a;
  registers[REG_RBX] = b;
  registers[REG_RCX] = c;
  registers[REG_RDX] = d;
  registers[REG_RIP] += 2;
}

}  // namespace

// Holds for the calling thread and those that it starts. False if the processor cannot do it.
extern "C" bool hide_avx512() {
  struct sigaction action = {};
  action.sa_sigaction = Answer;
  action.sa_flags = SA_SIGINFO;
  return sigaction(SIGSEGV, &action, nullptr) == 0 && AllowCpuid(false);
}
