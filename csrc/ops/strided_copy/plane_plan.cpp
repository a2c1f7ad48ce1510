#include "ops/strided_copy/plane_plan.h"

#include <algorithm>

#include "aclnn/arithmetic.h"

namespace ascend_ops {
namespace {

constexpr uint32_t kSrc = StridedCopyTiling::kSrc;
constexpr uint32_t kDst = StridedCopyTiling::kDst;

// With shorter rows than these, or smaller planes, a gather makes longer copies and larger tiles.
constexpr int64_t kShortRowBytes = 128;
constexpr int64_t kShortLoneRowBytes = 1024;  // of rows that take an instruction each
constexpr int64_t kSmallPlaneBytes = 8192;
// Below this, a further core costs more to start than it saves.
constexpr int64_t kMinTileBytes = 4096;

struct Plane {
  CopyMode mode;
  Loop rows;
  Loop cols;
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
Plane TakePlane(LoopNest& loops) {
  const Loop inner = TakeInnermost(loops);
  if (inner.size > 1 && inner.strides[kSrc] != 1) {
    return {CopyMode::kTranspose, inner, TakeLoopWithSourceStride(loops, 1)};
  }
  return {CopyMode::kRows, TakeInnermost(loops), inner};
}

bool IsWorthTiling(const Plane& plane, int64_t planes, int64_t elem_bytes) {
  const int64_t row_bytes = plane.cols.size * elem_bytes;
  if (plane.rows.size == 1) return true;
  if (planes > 1 && plane.rows.size * row_bytes < kSmallPlaneBytes) return false;
  const int64_t pitch = plane.rows.strides[kSrc];
  if (plane.mode == CopyMode::kTranspose) {
    return std::min(row_bytes, plane.rows.size * elem_bytes) >= kShortRowBytes &&
           pitch >= plane.cols.size;
  }
  return row_bytes >= (pitch >= plane.cols.size ? kShortRowBytes : kShortLoneRowBytes);
}

// An odd number of units puts the rows that one instruction touches in different bank groups.
int64_t OddPitch(int64_t bytes, int64_t unit_bytes) {
  return (CeilDiv(bytes, unit_bytes) | 1) * unit_bytes;
}

// How a plane's tiles lie in UB.
class SlotLayout {
 public:
  SlotLayout(const Plane& plane, int64_t elem_bytes, int64_t slot_bytes)
      : plane_(plane), elem_bytes_(elem_bytes), slot_bytes_(slot_bytes) {
    if (plane.mode == CopyMode::kTranspose) {
      unit_ = {kBlockBytes / elem_bytes, elem_bytes == 1 ? 32 : 16};
    } else {
      unit_ = {1, kBlockBytes / elem_bytes};
    }
  }

  // Tiles are rounded up to this.
  Tile unit() const { return unit_; }

  int64_t InPitchBytes(const Tile& tile) const {
    if (plane_.mode == CopyMode::kRows) return AlignUp(tile.cols * elem_bytes_, kBlockBytes);
    return PaddedRowBytes(tile);
  }

  int64_t OutPitchBytes(const Tile& tile) const {
    return OddPitch(tile.rows * elem_bytes_, kBlockBytes);
  }

  bool Fits(const Tile& tile) const {
    if (plane_.mode == CopyMode::kRows) {
      return tile.rows <= kMaxCopyRows && tile.rows * InPitchBytes(tile) <= slot_bytes_;
    }
    return tile.rows <= kMaxRepeats * unit_.rows && tile.cols <= kMaxRepeats * unit_.cols &&
           tile.rows * PaddedRowBytes(tile) <= slot_bytes_ &&
           tile.cols * OutPitchBytes(tile) <= slot_bytes_;
  }

 private:
  int64_t PaddedRowBytes(const Tile& tile) const {
    return OddPitch(tile.cols * elem_bytes_, AlignUp(unit_.cols * elem_bytes_, kBlockBytes));
  }

  Plane plane_;
  int64_t elem_bytes_;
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

}  // namespace

std::optional<StridedCopyTiling> PlanPlanes(LoopNest loops, int64_t elem_bytes, const Chip& chip) {
  const int64_t bytes_per_core = Trips(loops) * elem_bytes / chip.vector_cores;
  const Plane plane = TakePlane(loops);
  if (!IsWorthTiling(plane, Trips(loops), elem_bytes)) return std::nullopt;

  const int64_t slot_bytes = AlignDown((chip.arch.ub_bytes - kReservedUbBytes) / 4, 512);
  const SlotLayout layout(plane, elem_bytes, slot_bytes);
  // Two tiles a core or more let its copies in and out overlap.
  const int64_t target_bytes = std::max(bytes_per_core / 2, kMinTileBytes);
  const Tile tile = GrowTile(plane, layout, target_bytes / elem_bytes);

  StridedCopyTiling tiling{};
  tiling.grid = MakeGrid(loops, plane.rows, plane.cols, tile.rows, tile.cols,
                         {elem_bytes, elem_bytes}, chip.vector_cores);
  tiling.src_pitch_bytes = plane.rows.strides[kSrc] * elem_bytes;
  tiling.dst_pitch_bytes =
      (plane.mode == CopyMode::kRows ? plane.rows : plane.cols).strides[kDst] * elem_bytes;
  tiling.mode = plane.mode;
  tiling.elem_bytes = elem_bytes;
  tiling.slot_bytes = slot_bytes;
  tiling.in_pitch_bytes = layout.InPitchBytes(tile);
  tiling.out_pitch_bytes = layout.OutPitchBytes(tile);
  return tiling;
}

std::string Describe(const StridedCopyTiling& tiling) {
  const char* how = tiling.mode == CopyMode::kRows ? "row by row" : "by TransDataTo5HD";
  return Text("strided_copy: ", tiling.elem_bytes, "-byte elements ", how, ", ",
              Describe(tiling.grid));
}

}  // namespace ascend_ops
