// A shape of (-2) has an unknown rank, and -1 is an unknown extent. No call here passes either.
#pragma once

#include "exe_graph/runtime/shape.h"

namespace Ops::Base {

template <typename Rank, typename Axis>
bool CheckAxisBounds(Rank dimNum, Axis axis) {
  return axis == 0 || (int64_t(axis) >= -int64_t(dimNum) && int64_t(axis) < int64_t(dimNum));
}

inline void SetUnknownRank(gert::Shape& shape) { shape = {-2}; }
inline bool IsUnknownRank(const gert::Shape& shape) { return shape == gert::Shape{-2}; }
void SetUnknownShape(int64_t rank, gert::Shape& shape);
bool IsUnknownShape(const gert::Shape& shape);

}  // namespace Ops::Base
