#include "ops/strided_copy/plan.h"

#include <algorithm>

#include "aclnn/arithmetic.h"
#include "aclnn/loop_nest.h"
#include "ops/strided_copy/tiling.h"

namespace ascend_ops {
namespace {

constexpr uint32_t kSrc = StridedCopyTiling::kSrc;
constexpr uint32_t kDst = StridedCopyTiling::kDst;

// Shorter runs than this are rearranged in UB: as rows of a copy they waste most of each access.
constexpr int64_t kShortRunBytes = 64;
// Below this, a further core costs more to start than it saves.
constexpr int64_t kMinTileBytes = 4096;

struct Plane {
  CopyMode mode;
  Loop rows;
  Loop cols;
  int64_t cell_elems;
};

struct Tile {
  int64_t rows;
  int64_t cols;
};

// Removes and returns the loop that walks the source with this stride, if there is one.
Loop TakeLoopWithSourceStride(LoopNest& loops, int64_t stride) {
  const auto found = std::find_if(loops.begin(), loops.end(),
                                  [&](const Loop& loop) { return loop.strides[kSrc] == stride; });
  if (found == loops.end()) return kSingleTrip;
  const Loop loop = *found;
  loops.erase(found);
  return loop;
}

// Removes from `loops` the ones that a tile spans.
Plane TakePlane(LoopNest& loops, int64_t elem_bytes) {
  const Loop inner = TakeInnermost(loops);
  if (inner.size > 1 && inner.strides[kSrc] != 1) {
    return {CopyMode::kTranspose, inner, TakeLoopWithSourceStride(loops, 1), 1};
  }
  const Loop rows = TakeInnermost(loops);
  // Gather has no form for single bytes.
  if (elem_bytes > 1 && inner.size * elem_bytes < kShortRunBytes) {
    const Loop cols = TakeLoopWithSourceStride(loops, inner.size);
    if (cols.size > 1) return {CopyMode::kGather, rows, cols, inner.size};
  }
  return {CopyMode::kRows, rows, inner, 1};
}

// An odd number of units puts the rows that one instruction touches in different bank groups.
int64_t OddPitch(int64_t bytes, int64_t unit_bytes) {
  return (CeilDiv(bytes, unit_bytes) | 1) * unit_bytes;
}

// How a plane's tiles lie in UB.
class SlotLayout {
 public:
  SlotLayout(const Plane& plane, int64_t elem_bytes, int64_t slot_bytes)
      : plane_(plane), cell_bytes_(plane.cell_elems * elem_bytes), slot_bytes_(slot_bytes) {
    if (plane.mode == CopyMode::kTranspose) {
      unit_ = {kBlockBytes / elem_bytes, elem_bytes == 1 ? 32 : 16};
    } else if (plane.mode == CopyMode::kRows) {
      unit_ = {1, kBlockBytes / elem_bytes};
    }
  }

  // Tiles are rounded up to this.
  Tile unit() const { return unit_; }

  int64_t InPitchBytes(const Tile& tile) const {
    if (plane_.mode == CopyMode::kRows) return AlignUp(tile.cols * cell_bytes_, kBlockBytes);
    if (plane_.rows.strides[kSrc] == 0) return 0;
    return PaddedRowBytes(tile);
  }

  int64_t OutPitchBytes(const Tile& tile) const {
    return OddPitch(tile.rows * cell_bytes_, kBlockBytes);
  }

  bool Fits(const Tile& tile) const {
    if (plane_.mode == CopyMode::kRows) {
      return tile.rows <= kMaxCopyRows && tile.rows * InPitchBytes(tile) <= slot_bytes_;
    }
    if (plane_.mode == CopyMode::kGather && tile.rows * plane_.cell_elems > kMaxGatherElems) {
      return false;
    }
    return tile.rows <= kMaxRepeats * unit_.rows && tile.cols <= kMaxRepeats * unit_.cols &&
           tile.rows * PaddedRowBytes(tile) <= slot_bytes_ &&
           tile.cols * OutPitchBytes(tile) <= slot_bytes_;
  }

 private:
  int64_t PaddedRowBytes(const Tile& tile) const {
    return OddPitch(tile.cols * cell_bytes_, AlignUp(unit_.cols * cell_bytes_, kBlockBytes));
  }

  Plane plane_;
  int64_t cell_bytes_;
  int64_t slot_bytes_;
  Tile unit_ = {1, 1};
};

// Doubles the tile while it fits and leaves work for every core. Powers of two keep the copies
// aligned in GM; a transposed tile stays near square, as one side is read and the other written.
Tile GrowTile(const Plane& plane, const SlotLayout& layout, int64_t target_cells) {
  const Tile whole = {AlignUp(plane.rows.size, layout.unit().rows),
                      AlignUp(plane.cols.size, layout.unit().cols)};
  Tile tile = layout.unit();
  while (std::min(tile.rows, plane.rows.size) * std::min(tile.cols, plane.cols.size) * 2 <=
         target_cells) {
    const Tile taller = {std::min(tile.rows * 2, whole.rows), tile.cols};
    const Tile wider = {tile.rows, std::min(tile.cols * 2, whole.cols)};
    const bool can_grow_taller = taller.rows > tile.rows && layout.Fits(taller);
    const bool can_grow_wider = wider.cols > tile.cols && layout.Fits(wider);
    if (!can_grow_taller && !can_grow_wider) break;
    const bool prefer_wider = plane.mode == CopyMode::kRows || tile.cols <= tile.rows;
    tile = can_grow_wider && (prefer_wider || !can_grow_taller) ? wider : taller;
  }
  return tile;
}

StridedCopyTiling PlanStridedCopy(const TensorView& src, const Chip& chip) {
  // No vector instruction moves 8-byte elements, so each is a pair of 4-byte ones.
  const int64_t elem_bytes = std::min<int64_t>(src.elem_bytes, 4);
  const int64_t parts = src.elem_bytes / elem_bytes;
  const Sizes dst_strides = ContiguousStrides(src.sizes);
  LoopNest loops;
  for (int64_t dim = 0; dim < src.rank(); ++dim) {
    loops.push_back({src.sizes[dim], {src.strides[dim] * parts, dst_strides[dim] * parts}});
  }
  loops.push_back({parts, {1, 1}});
  loops = Merged(loops);
  const Plane plane = TakePlane(loops, elem_bytes);

  const int64_t slot_bytes = AlignDown(
      (chip.arch.ub_bytes - kReservedUbBytes - kMaxGatherElems * sizeof(uint32_t)) / 4, 512);
  const SlotLayout layout(plane, elem_bytes, slot_bytes);
  const int64_t bytes_per_core = src.Elems() * src.elem_bytes / chip.vector_cores;
  // Two tiles a core or more let its copies in and out overlap.
  const int64_t target_bytes = std::max(bytes_per_core / 2, kMinTileBytes);
  const Tile tile = GrowTile(plane, layout, target_bytes / (plane.cell_elems * elem_bytes));

  StridedCopyTiling tiling{};
  tiling.grid = MakeGrid(loops, plane.rows, plane.cols, tile.rows, tile.cols,
                         {elem_bytes, elem_bytes}, chip.vector_cores);
  tiling.src_pitch_bytes = plane.rows.strides[kSrc] * elem_bytes;
  tiling.dst_pitch_bytes =
      (plane.mode == CopyMode::kRows ? plane.rows : plane.cols).strides[kDst] * elem_bytes;
  tiling.mode = plane.mode;
  tiling.elem_bytes = elem_bytes;
  tiling.cell_elems = plane.cell_elems;
  tiling.slot_bytes = slot_bytes;
  tiling.in_pitch_bytes = layout.InPitchBytes(tile);
  tiling.out_pitch_bytes = layout.OutPitchBytes(tile);
  return tiling;
}

std::string Describe(const StridedCopyTiling& tiling) {
  const char* how = tiling.mode == CopyMode::kRows        ? "row by row"
                    : tiling.mode == CopyMode::kTranspose ? "by TransDataTo5HD"
                                                          : "by Gather";
  return Text("strided_copy: ", tiling.cell_elems * tiling.elem_bytes, "-byte cells ", how, ", ",
              Describe(tiling.grid));
}

}  // namespace

void AddStridedCopy(Executor& executor, const TensorView& src, const DeviceAddress& dst) {
  const StridedCopyTiling tiling = PlanStridedCopy(src, executor.chip());
  executor.Add({[tiling] { return Describe(tiling); },
                [tiling, from = src.address, dst](uint8_t* workspace, aclrtStream stream) {
                  LaunchStridedCopy(tiling, from.Resolve(workspace), dst.Resolve(workspace),
                                    stream);
                }});
}

TensorView CopyToWorkspace(Executor& executor, const TensorView& src, bool keep_expanded) {
  TensorView distinct = src;
  for (int64_t dim = 0; dim < src.rank(); ++dim) {
    if (keep_expanded && src.strides[dim] == 0) distinct.sizes[dim] = 1;
  }
  TensorView copy = src;
  copy.address = executor.Reserve(CheckedProduct({distinct.Elems(), src.elem_bytes}, src.name));
  copy.strides = ContiguousStrides(distinct.sizes);
  for (int64_t dim = 0; dim < src.rank(); ++dim) {
    if (distinct.sizes[dim] == 1) copy.strides[dim] = 0;
  }
  AddStridedCopy(executor, distinct, copy.address);
  return copy;
}

}  // namespace ascend_ops
