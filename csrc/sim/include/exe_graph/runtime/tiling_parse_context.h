#pragma once

#include "exe_graph/runtime/extended_kernel_context.h"
#include "platform/platform_infos_def.h"

namespace gert {

class TilingParseContext : public ExtendedKernelContext {
 public:
  TilingParseContext(const ComputeNodeInfo* node, void* compile_info)
      : ExtendedKernelContext(node), compile_info_(compile_info) {}

  const ge::char_t* GetCompiledJson() const { return "{}"; }
  template <typename T>
  T* GetCompiledInfo() {
    return static_cast<T*>(compile_info_);
  }
  fe::PlatFormInfos* GetPlatformInfo() const { return &platform_; }

 private:
  void* compile_info_;
  mutable fe::PlatFormInfos platform_;
};

}  // namespace gert
