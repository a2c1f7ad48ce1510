// What the files of matmul's planner share.
#pragma once

#include "ascend/host/capacity.h"
#include "ascend/host/costs.h"
#include "ascend/host/executor.h"
#include "ascend/host/loop_nest.h"
#include "core/search.h"
#include "ops/matmul/ascend/tiling.h"
#include "ops/matmul/op.h"

namespace ascend_ops {

using MatmulCall = ops::Matmul;

void AddMatmul(Executor& executor, MatmulCall call, const TensorView& out, bool b_is_in_fractals);

inline constexpr char kMatmulPlanVariable[] = "ASCEND_OPS_MATMUL_PLAN";

// As the variable and the printed plan spell them, in the order of MatmulRoute.
inline constexpr const char* kRouteNames[] = {"direct", "gm", "ub", "second-launch"};

// A number is 0 where the planner is free.
struct PinnedChoices {
  int64_t tile_m = 0;
  int64_t tile_n = 0;
  int64_t stage_k = 0;
  int64_t slices = 0;
  int64_t window = 0;
  int64_t stagger = 0;
  std::optional<bool> packs_a;
  std::optional<bool> packs_b;
  std::optional<MatmulRoute> route;
  bool caches_everything = false;
  bool any = false;
};

// From text such as "route=gm,window=1". Refuses what it does not understand.
PinnedChoices ReadPinnedChoices();

// In cycles. All but `hbm` and `total` are for the busiest core.
struct MatmulEstimate {
  double mmad;
  double to_l0;
  double to_l1;
  double copy_out;
  double hbm;
  double total;
};

MatmulEstimate Estimate(const MatmulTiling& tiling, const Chip& chip);

inline bool PitchFitsNd2Nz(int64_t pitch) { return pitch > 0 && pitch <= kMaxNdPitchElems; }

// How many bytes of an operand of `lines` lines there are, counting a broadcast matrix once.
double OperandBytes(const MatmulTiling& tiling, const MatmulOperand& operand, int64_t lines);
double ResultBytes(const MatmulTiling& tiling);

inline bool Activates(const MatmulTiling& t) { return t.ending.activation != Activation::kNone; }

inline bool IsFused(MatmulRoute route) {
  return route == MatmulRoute::kThroughGm || route == MatmulRoute::kThroughUb;
}

// Completes `call`, in which the sizes, dtypes, operands' layouts and ending are set, with the
// tiles, stages, route, window and L2 policy of the least estimated time.
MatmulTiling SearchTiles(const MatmulTiling& call, const PinnedChoices& pinned, const Chip& chip);

// The choices that SearchTiles made, each with its reason.
std::string Describe(const MatmulTiling& tiling, const Chip& chip);

// Adds the launch that copies an operand of `lines` lines into the workspace as panels, each as
// wide as the rows of one stage, so that every stage is contiguous and aligned. Returns the copy's
// address, and makes `operand` describe it.
DeviceAddress AddPacking(Executor& executor, const char* name, const MatmulTiling& tiling,
                         MatmulOperand& operand, int64_t lines, int64_t tile_lines,
                         const DeviceAddress& src);

}  // namespace ascend_ops
