#include "sim/core/pointer_access.h"

#include <dlfcn.h>
#include <link.h>

#include <cstdio>
#include <cstdlib>
#include <map>

#include "sim/core/call.h"
#include "sim/core/global_memory.h"

namespace ascend_sim {
namespace {

struct Line {
  std::string file;
  int number = 0;
};

// No mapping lies this low, and every offset into an on-chip buffer does.
constexpr uint64_t kOnChipBytes = 1 << 20;

const void* last_code;

// Asks binutils, which came with the compiler.
Line LookUp(const void* code) {
  Dl_info info;
  link_map* program = nullptr;
  if (!dladdr1(code, &info, reinterpret_cast<void**>(&program), RTLD_DL_LINKMAP)) return {};
  char text[8192];
  std::snprintf(text, sizeof text, "addr2line -e /proc/%d/exe %lx 2>/dev/null", getpid(),
                reinterpret_cast<uintptr_t>(code) - 1 - program->l_addr);
  std::FILE* answer = popen(text, "r");
  if (!answer) return {};
  const std::string place = std::fgets(text, sizeof text, answer) ? text : "";
  pclose(answer);
  const size_t colon = place.rfind(':');
  if (colon == std::string::npos) return {};
  return {place.substr(0, colon), std::atoi(&place[colon + 1])};
}

std::optional<Site> SiteOf(const void* code) {
  static auto& lines = *new std::map<const void*, Line>;
  const auto [entry, is_new] = lines.try_emplace(code);
  if (is_new) entry->second = LookUp(code);
  const Line& line = entry->second;
  return line.number ? std::optional(Site(line.file.c_str(), line.number)) : std::nullopt;
}

}  // namespace

PointerWatch::PointerWatch() {
  last_code = nullptr;
  is_on_ = true;
}

std::optional<Site> PointerWatch::LastSite() {
  return last_code ? SiteOf(last_code) : std::nullopt;
}

void PointerWatch::Check(const void* pointer, uint64_t bytes, Access access, const void* code) {
  Core* core = current_core;
  if (!core || core->is_in_call || bytes == 0) return;
  last_code = code;
  const auto address = reinterpret_cast<uintptr_t>(pointer);
  const Allocation* allocation = FindAllocationAround(address);
  if (!allocation && address >= kOnChipBytes) return;

  const Site last_call = core->instruction.site;
  Call call(access == Access::kRead ? "a load" : "a store", last_call);
  call.instruction.site = SiteOf(code).value_or(last_call);
  if (!allocation) {
    call.Fail(FindingKind::kOutOfBounds,
              "the pointer is null, or is a LocalTensor's address, "
              "which is unsupported. Use GetValue and SetValue on the chip's own buffers");
  }
  const TensorRef tensor{Buffer::GM, DType::kUInt8, false, address, allocation->Address()};
  if (access == Access::kRead) {
    call.Read({"the pointer", tensor}, {0, bytes});
  } else {
    SetShadow(call.Write({"the pointer", tensor}, {0, bytes}), kInitialized, bytes);
  }
  call.Issue(InstructionKind::kScalarAccess, PIPE_S);
}

}  // namespace ascend_sim
