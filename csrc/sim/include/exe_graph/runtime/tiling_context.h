// What a tiling function reads, and where it leaves the launch's settings and the kernel's data.
#pragma once

#include <type_traits>

#include "exe_graph/runtime/extended_kernel_context.h"
#include "platform/platform_infos_def.h"
#include "securec.h"

namespace gert {

class TilingData {
 public:
  size_t GetCapacity() const { return capacity_; }
  size_t GetDataSize() const { return size_; }
  void SetDataSize(size_t size) { size_ = size; }
  void* GetData() { return data_; }
  const void* GetData() const { return data_; }
  // The start of `size` more bytes, or null if there is no room.
  void* Expand(size_t size);

  template <typename T>
  ge::graphStatus Append(const T* data, size_t append_num) {
    void* end = Expand(sizeof(T) * append_num);
    if (end) std::memcpy(end, data, sizeof(T) * append_num);
    return end ? ge::GRAPH_SUCCESS : ge::GRAPH_FAILED;
  }
  template <typename T>
  ge::graphStatus Append(const T& data) {
    return Append(&data, 1);
  }

 private:
  friend struct ascend_sim::HostCall;
  char* data_ = nullptr;
  size_t capacity_ = 0, size_ = 0;
};

class TilingContext : public ascend_sim::TensorContext<StorageShape> {
 public:
  using TensorContext::TensorContext;

  const StorageShape* GetOutputShape(size_t index) const { return ShapeOf(Output(index)); }
  fe::PlatFormInfos* GetPlatformInfo() const { return &platform_; }
  int32_t GetDeterministic() const { return is_deterministic_; }
  const void* GetCompileInfo() const { return compile_info_; }
  template <typename T>
  const T* GetCompileInfo() const {
    return static_cast<const T*>(compile_info_);
  }

  ge::graphStatus SetTilingKey(uint64_t tiling_key) { return Set(key_, tiling_key); }
  uint64_t GetTilingKey() const { return key_; }
  ge::graphStatus SetSimdNumBlocks(uint32_t num_blocks) { return Set(blocks_, num_blocks); }
  uint32_t GetSimdNumBlocks() const { return blocks_; }
  ge::graphStatus SetBlockDim(uint32_t block_dim) { return SetSimdNumBlocks(block_dim); }
  uint32_t GetBlockDim() const { return blocks_; }
  ge::graphStatus SetScheduleMode(uint32_t schedule_mode) { return Set(schedule_, schedule_mode); }
  uint32_t GetScheduleMode() const { return schedule_; }
  ge::graphStatus SetNeedAtomic(bool atomic) { return Set(needs_atomic_, atomic); }
  bool NeedAtomic() const { return needs_atomic_; }
  // Only the 950's SIMT code, which the simulator lacks, depends on this.
  ge::graphStatus SetLocalMemorySize(uint32_t /*local_memory_size*/) { return ge::GRAPH_SUCCESS; }

  TilingData* GetRawTilingData() { return &data_; }
  template <typename T>
  T* GetTilingData() {
    if (sizeof(T) > data_.GetCapacity()) return nullptr;
    data_.SetDataSize(sizeof(T));
    return static_cast<T*>(data_.GetData());
  }

  size_t* GetWorkspaceSizes(size_t workspace_count) {
    if (workspace_count > std::extent_v<decltype(workspaces_)>) return nullptr;
    workspace_count_ = workspace_count;
    return workspaces_;
  }
  size_t GetWorkspaceNum() const { return workspace_count_; }

 private:
  friend struct ascend_sim::HostCall;

  template <typename T>
  static ge::graphStatus Set(T& setting, T value) {
    setting = value;
    return ge::GRAPH_SUCCESS;
  }

  mutable fe::PlatFormInfos platform_;
  const void* compile_info_ = nullptr;
  bool is_deterministic_ = false, needs_atomic_ = false;
  uint64_t key_ = 0;
  uint32_t blocks_ = 0, schedule_ = 0;
  TilingData data_;
  size_t workspaces_[16] = {}, workspace_count_ = 0;
};

}  // namespace gert
