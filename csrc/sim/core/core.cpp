#include "sim/core/core.h"

namespace ascend_sim {

thread_local Core* current_core = nullptr;

uint64_t CapacityOf(Buffer buffer, const ascend_ops::Architecture& arch) {
  switch (buffer) {
    case Buffer::UB:
      // dav-3510's published size leaves the system's part out.
      return arch.ub_bytes + (arch.number == 3510 ? kSystemUbBytes : 0);
    case Buffer::L1:
      return arch.l1_bytes;
    case Buffer::L0A:
      return arch.l0a_bytes;
    case Buffer::L0B:
      return arch.l0b_bytes;
    case Buffer::L0C:
      return arch.l0c_bytes;
    case Buffer::BIAS:
      return arch.bias_table_bytes;
    case Buffer::FIXBUF:
      return arch.number == 3510 ? 4096 : 2048;
    default:
      return 0;
  }
}

void LocalBuffer::Forget() {
  if (written_.end > 0) SetShadow(At(written_.begin), kNeverWritten, written_.end - written_.begin);
  written_ = {kNoEnd, 0};
}

void Core::Reset(const CoreId& core_id, Execution* launch) {
  static_cast<CoreState&>(*this) = {};
  id = instruction.core = core_id;
  execution = launch;
  instruction.name = nullptr;
  for (const auto& buffer : buffers_) {
    if (buffer) buffer->Forget();
  }
}

LocalBuffer& Core::Local(Buffer buffer, const ascend_ops::Architecture& arch) {
  auto& local = buffers_[static_cast<int>(buffer)];
  const uint64_t bytes = CapacityOf(buffer, arch);
  if (!local || local->bytes() != bytes) local = std::make_unique<LocalBuffer>(bytes);
  return *local;
}

}  // namespace ascend_sim
