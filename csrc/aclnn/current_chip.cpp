#include "aclnn/current_chip.h"

#include "acl/acl.h"
#include "aclnn/status.h"

namespace ascend_ops {
namespace {

uint32_t CoreCount(int32_t device, aclrtDevAttr kind) {
  int64_t count = 0;
  CheckRuntime(aclrtGetDeviceInfo(device, kind, &count), "aclrtGetDeviceInfo");
  if (count < 1) throw Failure{kRuntimeFailure, Text("device ", device, " reports no cores")};
  return static_cast<uint32_t>(count);
}

}  // namespace

Chip CurrentChip() {
  int32_t device = 0;
  CheckRuntime(aclrtGetDevice(&device), "aclrtGetDevice");
  const char* name = aclrtGetSocName();
  const Chip* known = name ? FindChip(name) : nullptr;
  if (known == nullptr) {
    throw Failure{kRuntimeFailure, Text("the chip ", name ? name : "(unnamed)",
                                        " is not supported: it must be an A2, A3 or 950PR")};
  }

  // Asking the runtime may reach the driver, which is too slow for every call.
  thread_local Chip chip{};
  thread_local int32_t chip_device = -1;
  if (chip.name != known->name || chip_device != device) {
    Chip fresh = *known;
    fresh.cube_cores = CoreCount(device, ACL_DEV_ATTR_CUBE_CORE_NUM);
    fresh.vector_cores = CoreCount(device, ACL_DEV_ATTR_VECTOR_CORE_NUM);
    chip = fresh;
    chip_device = device;
  }
  return chip;
}

}  // namespace ascend_ops
