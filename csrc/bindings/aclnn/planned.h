// What an aclOpExecutor* of ours points to.
#pragma once

#include <memory>

#include "aclnn/acl_meta.h"
#include "ascend/host/executor.h"

namespace ascend_ops {

struct Planned {
  const char* name;                          // in messages
  const char* label;                         // in profiles
  std::shared_ptr<const Executor> executor;  // the calls of a chain share one
  std::vector<uint8_t*> slots = {};          // a chain's tensors
  std::string description = {};              // once asked for

  static Planned* From(aclOpExecutor* handle) { return reinterpret_cast<Planned*>(handle); }
  aclOpExecutor* handle() { return reinterpret_cast<aclOpExecutor*>(this); }
};

}  // namespace ascend_ops
