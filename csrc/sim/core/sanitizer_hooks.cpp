// Lets the checker see what a kernel does through plain pointers, and keeps it from harming the
// process that it runs in.
//
// Users' sources are compiled with -fsanitize=thread, which announces each load and store with a
// call, and with two of the checks for undefined behaviour. They are linked with these hooks in
// place of the sanitizers' libraries, and of some functions of the C library.
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "sim/core/call.h"
#include "sim/core/global_memory.h"
#include "sim/core/pointer_watch.h"

namespace ascend_sim {
namespace {

// No mapping lies this low, and every offset into an on-chip buffer does.
constexpr uint64_t kOnChipBytes = 1 << 20;

__attribute__((noinline)) void CheckPointerAccess(const void* pointer, uint64_t bytes,
                                                  Access access, const void* code) {
  Core* core = current_core;
  if (!core || core->is_in_call || bytes == 0) return;
  PointerWatch::last_code = code;
  const uint64_t depth = core->fiber.BytesBelow(pointer);
  if (depth < Fiber::kStackBytes && bytes <= Fiber::kStackBytes - depth) return;
  const auto address = reinterpret_cast<uintptr_t>(pointer);
  const Allocation* allocation = FindAllocationAround(address);
  if (!allocation && address >= kOnChipBytes) {
    if (access == Access::kRead) return;  // which at worst crashes, and that is caught
    core->is_in_call = true;              // as this takes a lock
    const bool is_own = PointerWatch::IsOwnVariable(pointer, bytes);
    core->is_in_call = false;
    if (is_own) return;
  }

  const Site last_call = core->instruction.site;
  Call call(access == Access::kRead ? "a load" : "a store", last_call);
  call.instruction.site = PointerWatch::LastSite().value_or(last_call);
  if (!allocation) {
    call.Fail(FindingKind::kOutOfBounds,
              address < kOnChipBytes
                  ? "the pointer is null, or is a LocalTensor's address, "
                    "which is unsupported. Use GetValue and SetValue on the chip's own buffers"
                  : "the pointer leads neither into GM nor to the kernel's own variables. It is "
                    "a host pointer, lies far outside its tensor, or is into the heap, which a "
                    "core lacks");
  }
  const TensorRef tensor{Buffer::GM, DType::kUInt8, false, address, allocation->Address()};
  if (access == Access::kRead) {
    call.Read({"the pointer", tensor}, {0, bytes});
  } else {
    SetShadow(call.Write({"the pointer", tensor}, {0, bytes}), kInitialized, bytes);
  }
  call.Issue(InstructionKind::kScalarAccess, PIPE_S);
}

// `code` is the address that the hook returns to. Host code comes here too, so this is quick.
void NotePointerAccess(const void* address, uint64_t bytes, Access access, const void* code) {
  if (PointerWatch::is_on.load(std::memory_order_relaxed)) {
    CheckPointerAccess(address, bytes, access, code);
  }
}

// What the checks for undefined behaviour are first given.
struct SourceLocation {
  const char* file;
  uint32_t line;
};

// Returns only in host code.
void FailInKernel(const char* name, const SourceLocation& at, FindingKind kind, const char* text) {
  if (current_core) Call(name, Site(at.file, at.line)).Fail(kind, text);
}

void RefuseExit(const void* code) {
  if (!current_core) return;
  Call call("exit", current_core->instruction.site);
  PointerWatch::last_code = code;
  call.instruction.site = PointerWatch::LastSite().value_or(call.instruction.site);
  call.Fail(FindingKind::kUnsupported, "a kernel cannot end the process. Return, or call Trap");
}

}  // namespace
}  // namespace ascend_sim

using ascend_sim::Access;

#define NOTE(address, bytes, access) \
  ascend_sim::NotePointerAccess(address, bytes, Access::access, __builtin_return_address(0))

#define ACCESSES(kind, bytes)                                                     \
  void __tsan_##kind##read##bytes(void* address) { NOTE(address, bytes, kRead); } \
  void __tsan_##kind##write##bytes(void* address) { NOTE(address, bytes, kWrite); }

// The hooks for atomics must do the operation themselves. Only host code has any.
#define UPDATE(bits, name, builtin)                                                       \
  uint##bits##_t __tsan_atomic##bits##_##name(uint##bits##_t* at, uint##bits##_t value) { \
    return builtin(at, value, __ATOMIC_SEQ_CST);                                          \
  }

#define ATOMICS(bits, T)                                                                \
  T __tsan_atomic##bits##_load(T* at) { return __atomic_load_n(at, __ATOMIC_SEQ_CST); } \
  bool __tsan_atomic##bits##_compare_exchange_strong(T* at, T* expected, T value) {     \
    return __atomic_compare_exchange_n(at, expected, value, false, __ATOMIC_SEQ_CST,    \
                                       __ATOMIC_SEQ_CST);                               \
  }                                                                                     \
  bool __tsan_atomic##bits##_compare_exchange_weak(T* at, T* expected, T value) {       \
    return __tsan_atomic##bits##_compare_exchange_strong(at, expected, value);          \
  }                                                                                     \
  T __tsan_atomic##bits##_compare_exchange_val(T* at, T expected, T value) {            \
    return __sync_val_compare_and_swap(at, expected, value);                            \
  }                                                                                     \
  UPDATE(bits, store, __atomic_exchange_n)                                              \
  UPDATE(bits, exchange, __atomic_exchange_n)                                           \
  UPDATE(bits, fetch_add, __atomic_fetch_add)                                           \
  UPDATE(bits, fetch_sub, __atomic_fetch_sub)                                           \
  UPDATE(bits, fetch_and, __atomic_fetch_and)                                           \
  UPDATE(bits, fetch_or, __atomic_fetch_or)                                             \
  UPDATE(bits, fetch_xor, __atomic_fetch_xor)

extern "C" {

ACCESSES(, 1)
ACCESSES(, 2)
ACCESSES(, 4)
ACCESSES(, 8)
ACCESSES(, 16)
ACCESSES(unaligned_, 2)
ACCESSES(unaligned_, 4)
ACCESSES(unaligned_, 8)
ACCESSES(unaligned_, 16)
ATOMICS(8, uint8_t)
ATOMICS(16, uint16_t)
ATOMICS(32, uint32_t)
ATOMICS(64, uint64_t)

void __tsan_read_range(void* address, size_t bytes) { NOTE(address, bytes, kRead); }
void __tsan_write_range(void* address, size_t bytes) { NOTE(address, bytes, kWrite); }

void* __tsan_memmove(void* to, const void* from, size_t bytes) {
  NOTE(from, bytes, kRead);
  NOTE(to, bytes, kWrite);
  return std::memmove(to, from, bytes);
}
void* __tsan_memcpy(void* to, const void* from, size_t bytes)
    __attribute__((alias("__tsan_memmove")));
void* __wrap_memcpy(void* to, const void* from, size_t bytes)
    __attribute__((alias("__tsan_memmove")));
void* __wrap_memmove(void* to, const void* from, size_t bytes)
    __attribute__((alias("__tsan_memmove")));

void* __tsan_memset(void* to, int value, size_t bytes) {
  NOTE(to, bytes, kWrite);
  return std::memset(to, value, bytes);
}
void* __wrap_memset(void* to, int value, size_t bytes) __attribute__((alias("__tsan_memset")));

int __wrap_printf(const char* format, ...) {
  // As a call it cannot be abandoned while it holds stdout's lock.
  std::optional<ascend_sim::Call> call;
  if (auto* core = ascend_sim::current_core) call.emplace("printf", core->instruction.site);
  va_list arguments;
  va_start(arguments, format);
  const int count = std::vprintf(format, arguments);
  va_end(arguments);
  return count;
}

void __wrap_exit(int status) {
  ascend_sim::RefuseExit(__builtin_return_address(0));
  std::exit(status);
}
void __wrap__Exit(int status) {
  ascend_sim::RefuseExit(__builtin_return_address(0));
  std::_Exit(status);
}
void __wrap__exit(int status) __attribute__((alias("__wrap__Exit")));

void __ubsan_handle_out_of_bounds(const ascend_sim::SourceLocation* at) {
  ascend_sim::FailInKernel("an index", *at, ascend_sim::FindingKind::kOutOfBounds,
                           "it lies outside its array");
}

void __ubsan_handle_missing_return(const ascend_sim::SourceLocation* at) {
  ascend_sim::FailInKernel("a function", *at, ascend_sim::FindingKind::kBadParameter,
                           "it ends without returning a value. Return one, or declare it void");
  std::fprintf(stderr, "%s:%u: this function ends without returning a value\n", at->file, at->line);
  std::abort();
}

void __tsan_atomic_thread_fence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
void __tsan_atomic_signal_fence() {}
void __tsan_init() {}
void __tsan_func_entry() {}
void __tsan_func_exit() {}
void __tsan_vptr_read() {}
void __tsan_vptr_update() {}
}
