// Tiling data as the host defines it. SaveToBuffer lays the fields out as the kernel's plain struct
// has them: each at a multiple of its size, and every struct at a multiple of 8 bytes.
#pragma once

#include <cstring>
#include <map>
#include <memory>
#include <set>
#include <type_traits>
#include <vector>

#include "graph/ascend_string.h"
#include "securec.h"

namespace optiling {
class TilingDef;
}

namespace ascend_sim {

struct TilingField {
  const char* name;
  char kind;  // 'i', 'u', 'f' or 'b' for a number, 's' for a struct
  size_t element_bytes;
  size_t array_length;  // 0 if it is no array
  ptrdiff_t offset;     // within the host's object, so that it can be copied
};

struct TilingLayout {
  const char* name = "";
  const char* file = "";
  std::vector<TilingField> fields;
};

const TilingLayout& LayoutOf(const optiling::TilingDef& tiling);
// The reverse of SaveToBuffer.
void LoadTiling(optiling::TilingDef& tiling, const void* plain);
bool RegisterTilingData(const char* op_type, const optiling::TilingDef* example);

}  // namespace ascend_sim

namespace optiling {

class TilingDef {
 public:
  void SaveToBuffer(void* pdata, size_t capacity) const;
  size_t GetDataSize() const;
  const char* GetTilingClassName() const { return layout_.name; }

 protected:
  template <typename T>
  bool NoteField(const char* name, const T* field, size_t array_length) {
    if constexpr (std::is_base_of_v<TilingDef, T>) {
      return NoteField(name, 's', 8, 0, static_cast<const TilingDef*>(field));
    } else {
      static_assert(std::is_arithmetic_v<T>,
                    "a tiling field is a number, or a struct made by BEGIN_TILING_DATA_DEF");
      const char whole = std::is_same_v<T, bool> ? 'b' : std::is_signed_v<T> ? 'i' : 'u';
      return NoteField(name, std::is_floating_point_v<T> ? 'f' : whole, sizeof(T), array_length,
                       field);
    }
  }
  bool NoteField(const char* name, char kind, size_t element_bytes, size_t array_length,
                 const void* field);

  ascend_sim::TilingLayout layout_;

  friend const ascend_sim::TilingLayout& ascend_sim::LayoutOf(const TilingDef&);
};

}  // namespace optiling

#define BEGIN_TILING_DATA_DEF(class_name) \
  class class_name : public TilingDef {   \
   public:                                \
    class_name() { layout_.name = #class_name, layout_.file = __FILE__; }

#define TILING_DATA_FIELD_DEF(data_type, field_name)                \
 public:                                                            \
  void set_##field_name(data_type value) { field_name##_ = value; } \
  data_type get_##field_name() const { return field_name##_; }      \
                                                                    \
 private:                                                           \
  data_type field_name##_ = 0;                                      \
  bool field_name##_noted_ = NoteField(#field_name, &field_name##_, 0);

#define TILING_DATA_FIELD_DEF_ARR(arr_type, arr_size, field_name) \
 public:                                                          \
  void set_##field_name(arr_type* values) {                       \
    std::memmove(field_name##_, values, sizeof field_name##_);    \
  }                                                               \
  arr_type* get_##field_name() { return field_name##_; }          \
                                                                  \
 private:                                                         \
  arr_type field_name##_[arr_size] = {};                          \
  bool field_name##_noted_ = NoteField(#field_name, &field_name##_[0], arr_size);

#define TILING_DATA_FIELD_DEF_STRUCT(struct_type, field_name) \
 public:                                                      \
  struct_type field_name;                                     \
                                                              \
 private:                                                     \
  bool field_name##_noted_ = NoteField(#field_name, &field_name, 0);

#define END_TILING_DATA_DEF \
  }                         \
  ;

#define REGISTER_TILING_DATA_CLASS(op_type, class_name) \
  static const bool registered_##op_type##class_name =  \
      ::ascend_sim::RegisterTilingData(#op_type, new class_name);
