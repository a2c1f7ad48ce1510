// The shape that the high-level API's tiling functions take.
#pragma once

#include <vector>

#include "graph/ascend_string.h"
#include "graph/error_codes.h"
#include "graph/types.h"

namespace ge {

class Shape {
 public:
  Shape() = default;
  explicit Shape(const std::vector<int64_t>& dims) : dims_(dims) {}

  size_t GetDimNum() const { return dims_ == UNKNOWN_RANK ? 0 : dims_.size(); }
  int64_t GetDim(size_t idx) const { return idx < dims_.size() ? dims_[idx] : 0; }
  graphStatus SetDim(size_t idx, int64_t value);
  std::vector<int64_t> GetDims() const { return dims_; }
  // 0 without dimensions, and -1 if one is unknown.
  int64_t GetShapeSize() const;

 private:
  std::vector<int64_t> dims_;
};

}  // namespace ge
