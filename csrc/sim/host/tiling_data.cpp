#include "sim/host/tiling_data.h"

#include <algorithm>
#include <stdexcept>

#include "sim/base/text.h"

namespace ascend_sim {
namespace {

using optiling::TilingDef;

size_t RoundUp(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

// Calls visit(field, its offset in the plain struct, its bytes), and returns where the struct ends.
template <typename Visit>
size_t ForEachNumber(const TilingDef& tiling, size_t offset, const Visit& visit) {
  for (const TilingField& field : LayoutOf(tiling).fields) {
    offset = RoundUp(offset, field.element_bytes);
    if (field.kind == 's') {
      offset = ForEachNumber(NestedTiling(tiling, field), offset, visit);
    } else {
      const size_t bytes = field.element_bytes * std::max<size_t>(field.array_length, 1);
      visit(reinterpret_cast<const char*>(&tiling) + field.offset, offset, bytes);
      offset += bytes;
    }
  }
  return RoundUp(offset, 8);
}

}  // namespace

const TilingLayout& LayoutOf(const TilingDef& tiling) { return tiling.layout_; }

const TilingDef& NestedTiling(const TilingDef& tiling, const TilingField& field) {
  return *reinterpret_cast<const TilingDef*>(reinterpret_cast<const char*>(&tiling) + field.offset);
}

void LoadTiling(TilingDef& tiling, const void* plain) {
  ForEachNumber(tiling, 0, [&](const char* field, size_t offset, size_t bytes) {
    std::memcpy(const_cast<char*>(field), static_cast<const char*>(plain) + offset, bytes);
  });
}

std::map<std::string, const TilingDef*>& RegisteredTilingData() {
  static std::map<std::string, const TilingDef*> registered;
  return registered;
}

bool RegisterTilingData(const char* op_type, const TilingDef* example) {
  return RegisteredTilingData().emplace(op_type, example).second;
}

}  // namespace ascend_sim

namespace optiling {

bool TilingDef::NoteField(const char* name, char kind, size_t element_bytes, size_t array_length,
                          const void* field) {
  const ptrdiff_t offset = static_cast<const char*>(field) - reinterpret_cast<const char*>(this);
  layout_.fields.push_back({name, kind, element_bytes, array_length, offset});
  return true;
}

size_t TilingDef::GetDataSize() const {
  return ascend_sim::ForEachNumber(*this, 0, [](const char*, size_t, size_t) {});
}

void TilingDef::SaveToBuffer(void* pdata, size_t capacity) const {
  // CANN only logs this, and the kernel then reads whatever the buffer held.
  if (GetDataSize() > capacity) {
    throw std::length_error(ascend_sim::Text("SaveToBuffer: ", layout_.name, " takes ",
                                             GetDataSize(), " bytes, but the capacity is ",
                                             capacity));
  }
  std::memset(pdata, 0, GetDataSize());
  ascend_sim::ForEachNumber(*this, 0, [&](const char* field, size_t offset, size_t bytes) {
    std::memcpy(static_cast<char*>(pdata) + offset, field, bytes);
  });
}

}  // namespace optiling
