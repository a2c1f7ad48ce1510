#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>

namespace gert {

struct Shape {
 public:
  static constexpr size_t kMaxDimNum = 25;
  static constexpr int64_t kInvalidDimValue = std::numeric_limits<int64_t>::min();

  Shape() = default;
  Shape(const std::initializer_list<int64_t>& args) {
    if (args.size() > kMaxDimNum) return;
    for (const int64_t extent : args) AppendDim(extent);
  }

  bool operator==(const Shape& other) const {
    return rank_ == other.rank_ && std::equal(extents_, extents_ + rank_, other.extents_);
  }
  bool operator!=(const Shape& other) const { return !(*this == other); }
  const int64_t& operator[](size_t idx) const { return extents_[idx]; }
  int64_t& operator[](size_t idx) { return extents_[idx]; }

  // kInvalidDimValue if it overflows.
  int64_t GetShapeSize() const;
  bool IsScalar() const { return rank_ == 0; }
  void SetScalar() { rank_ = 0; }
  size_t GetDimNum() const { return rank_; }
  void SetDimNum(size_t dim_num) { rank_ = dim_num; }
  int64_t GetDim(size_t idx) const { return idx < kMaxDimNum ? extents_[idx] : kInvalidDimValue; }
  // As in CANN, the rank grows to `idx` and not past it: call SetDimNum too.
  void SetDim(size_t idx, int64_t dim_value) {
    if (idx >= kMaxDimNum) return;
    extents_[idx] = dim_value;
    rank_ = std::max(rank_, idx);
  }
  Shape& AppendDim(int64_t value) {
    if (rank_ < kMaxDimNum) extents_[rank_++] = value;
    return *this;
  }

 private:
  size_t rank_ = 0;
  int64_t extents_[kMaxDimNum] = {};
};

}  // namespace gert
