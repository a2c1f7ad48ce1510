#include "sim/core/pointer_watch.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>

namespace ascend_sim {
namespace {

struct Line {
  std::string file;
  int number = 0;
};

// Asks binutils, which came with the compiler.
Line LookUp(const void* code) {
  Dl_info info;
  link_map* program = nullptr;
  if (!dladdr1(code, &info, reinterpret_cast<void**>(&program), RTLD_DL_LINKMAP)) return {};
  // By its descriptor, so that no path reaches the shell.
  const int file = open(*program->l_name ? program->l_name : "/proc/self/exe", O_RDONLY);
  char text[8192];
  std::snprintf(text, sizeof text, "addr2line -i -e /dev/fd/%d %lx 2>/dev/null", file,
                reinterpret_cast<uintptr_t>(code) - 1 - program->l_addr);
  std::FILE* answer = popen(text, "r");
  close(file);
  if (!answer) return {};
  // Inlined code comes before its caller. A library's line would tell the author nothing.
  std::string place;
  while (std::fgets(text, sizeof text, answer)) {
    place = text;
    if (!std::strstr(text, "/sim/include/") && !std::strstr(text, "/include/c++/")) break;
  }
  pclose(answer);
  const size_t colon = place.rfind(':');
  if (colon == std::string::npos) return {};
  return {place.substr(0, colon), std::atoi(&place[colon + 1])};
}

}  // namespace

std::optional<Site> PointerWatch::LastSite() {
  if (!last_code) return std::nullopt;
  static auto& lines = *new std::map<const void*, Line>;
  const auto [entry, is_new] = lines.try_emplace(last_code);
  if (is_new) entry->second = LookUp(last_code);
  const Line& line = entry->second;
  return line.number ? std::optional(Site(line.file.c_str(), line.number)) : std::nullopt;
}

bool PointerWatch::IsOwnVariable(const void* address, uint64_t bytes) {
  struct Search {
    uint64_t address, bytes;
    bool is_found = false;
  } search{reinterpret_cast<uintptr_t>(address), bytes};
  const auto visit = [](dl_phdr_info* image, size_t, void* data) -> int {
    Search& search = *static_cast<Search*>(data);
    bool has_code = false, has_address = false;
    for (int i = 0; i < image->dlpi_phnum; ++i) {
      const auto& segment = image->dlpi_phdr[i];
      if (segment.p_type != PT_LOAD && segment.p_type != PT_TLS) continue;
      const uint64_t begin = segment.p_type == PT_TLS
                                 ? reinterpret_cast<uintptr_t>(image->dlpi_tls_data)
                                 : image->dlpi_addr + segment.p_vaddr;
      has_code |= reinterpret_cast<uintptr_t>(last_code) - begin < segment.p_memsz;
      has_address |= search.bytes <= segment.p_memsz &&
                     search.address - begin <= segment.p_memsz - search.bytes;
    }
    search.is_found = has_code && has_address;
    return has_code;
  };
  dl_iterate_phdr(visit, &search);
  return search.is_found;
}

}  // namespace ascend_sim
