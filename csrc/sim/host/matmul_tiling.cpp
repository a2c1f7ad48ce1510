// The search behind GetTiling: first the cores' shares, then the base block, then L1.
#include "sim/include/tiling/matmul/matmul_tiling.h"

#include <algorithm>
#include <cstdio>
#include <numeric>
#include <optional>
#include <tuple>

#include "sim/device/run.h"

namespace matmul_tiling {
namespace {

using ascend_sim::CeilDiv;
using ascend_sim::MatmulRequest;
using ascend_sim::RoundUp;
using Tiling = AscendC::tiling::TCubeTiling;
using Sizes = std::array<int64_t, 3>;

enum Axis { kM, kN, kK };
constexpr int64_t kFractal = 16, kSumBytes = 4;
constexpr int64_t kWidestBase = 256, kDeepestBase = 1024;
constexpr double kMacsPerCycle = 4096, kLoadsPerCycle = 32;
constexpr double kLeastCycles = 512;  // less than this is not worth a core of its own
constexpr int64_t kMostCores = 256;   // beyond any chip's, so that the search stays short

// 0 for a type that the cube lacks.
int64_t BitsOf(DataType dtype) {
  if (dtype == DataType::DT_FLOAT || dtype == DataType::DT_INT32) return 32;
  if (dtype == DataType::DT_FLOAT16 || dtype == DataType::DT_BF16 || dtype == DataType::DT_BFLOAT16)
    return 16;
  if (dtype == DataType::DT_INT4) return 4;
  return dtype == DataType::DT_INT8 ||
                 (dtype >= DataType::DT_HIFLOAT8 && dtype <= DataType::DT_FLOAT8_E5M2)
             ? 8
             : 0;
}

bool IsInL1(const MatmulRequest::Matrix& matrix) {
  return matrix.position == TPosition::TSCM || matrix.position == TPosition::A1 ||
         matrix.position == TPosition::B1;
}

int64_t Least(const Sizes& sizes) { return std::min({sizes[kM], sizes[kN], sizes[kK]}); }

Sizes ShapeOf(const MatmulRequest& request) {
  const Sizes whole = {request.given.M, request.given.N, request.given.Ka};
  Sizes shape;
  for (const Axis axis : {kM, kN, kK})
    shape[axis] = request.shape[axis] > 0 ? request.shape[axis] : whole[axis];
  return shape;
}

class Search {
 public:
  explicit Search(const MatmulRequest& request)
      : r_(request), shape_(ShapeOf(request)), bits_(BitsOf(request.a.dtype)) {}

  // Null, or why there is no tiling.
  const char* Run(Tiling& tiling) const {
    if (r_.is_unsupported) return "the simulator lacks MatrixMadType::MXMODE";
    if (Least(shape_) <= 0) return "M, N and K must be positive. Call SetShape";
    if (!bits_ || !BitsOf(r_.b.dtype) || !BitsOf(r_.c.dtype))
      return "the cube does not take the DataType of A, B or C";

    const std::optional<Sizes> single = ChooseShare();
    if (!single) return "no share of a core meets SetSingleRange";
    for (const Axis axis : {kM, kN}) {
      if (r_.base[axis] > int64_t(RoundUp((*single)[axis], Unit(axis))))
        return "SetFixSplit's baseM and baseN must not exceed a core's M and N, in whole fractals";
    }
    tiling = r_.given;
    if (tiling.M <= 0) {
      tiling.M = shape_[kM], tiling.N = shape_[kN];
      tiling.Ka = tiling.Kb = shape_[kK];
    }
    tiling.usedCoreNum = std::min<double>(r_.cores, Shares(*single));
    std::tie(tiling.singleCoreM, tiling.singleCoreN, tiling.singleCoreK) = std::tuple_cat(*single);
    tiling.batchM = tiling.batchN = tiling.singleBatchM = tiling.singleBatchN = 1;
    return ChooseBase(*single, tiling) ? nullptr : "no base block fits L0A, L0B, L0C, L1 and UB";
  }

 private:
  // What a base block's extent is a multiple of.
  int64_t Unit(Axis axis) const {
    const int64_t block_elems = std::max(kFractal, 256 / bits_);
    if (axis == kK) return block_elems;
    if (axis == kN && r_.c.format == CubeFormat::NZ && BitsOf(r_.c.dtype) == 8) return 2 * kFractal;
    return (axis == kM ? r_.a.is_transposed : !r_.b.is_transposed) ? block_elems : kFractal;
  }

  double Shares(const Sizes& single) const {
    double count = 1;
    for (const Axis axis : {kM, kN, kK}) count *= CeilDiv(shape_[axis], single[axis]);
    return count;
  }

  // A core's extent when the axis is cut in `parts`, or 0 if that is ruled out.
  int64_t ShareOf(Axis axis, int64_t parts) const {
    if (r_.single[axis] > 0) return std::min<int64_t>(r_.single[axis], shape_[axis]);
    const int64_t unit = std::lcm(std::max<int64_t>(Unit(axis), axis == kK ? 0 : r_.base[axis]),
                                  std::max(r_.single_unit[axis], 1));
    const int64_t wanted = std::max<int64_t>(CeilDiv(shape_[axis], parts), r_.least_single[axis]);
    const int64_t share = std::min<int64_t>(RoundUp(wanted, unit), shape_[axis]);
    return r_.most_single[axis] > 0 && share > r_.most_single[axis] ? 0 : share;
  }

  // A rough time of the busiest core.
  double Cycles(const Sizes& share) const {
    const double m = RoundUp(share[kM], kFractal), n = RoundUp(share[kN], kFractal);
    const double loads = m * CeilDiv(share[kN], r_.base[kN] > 0 ? r_.base[kN] : kWidestBase) +
                         n * CeilDiv(share[kM], r_.base[kM] > 0 ? r_.base[kM] : kWidestBase / 2);
    const double cycles = (m * n / kMacsPerCycle + loads / kLoadsPerCycle) * share[kK];
    // Equal shares are worth some idle cores: many kernels have no code for a ragged one.
    const bool is_ragged =
        shape_[kM] % share[kM] || shape_[kN] % share[kN] || shape_[kK] % share[kK];
    const bool is_free = r_.base[kM] <= 0 && r_.base[kN] <= 0;
    return std::max(cycles, is_free ? kLeastCycles : 0) * (is_ragged ? 2.5 : 1);
  }

  std::optional<Sizes> ChooseShare() const {
    std::optional<Sizes> best;
    std::tuple<double, double, double, bool> least;
    const int64_t cores = std::min<int64_t>(r_.cores, kMostCores);
    for (int64_t k = 1; k <= (r_.splits_k ? cores : 1); ++k) {
      for (int64_t n = 1; k * n <= cores; ++n) {
        for (int64_t m = 1; k * n * m <= cores; ++m) {
          const Sizes share = {ShareOf(kM, m), ShareOf(kN, n), ShareOf(kK, k)};
          if (Least(share) == 0) continue;
          // Of equals: fewer cores, then a single column of tiles, then the first found.
          const std::tuple cost(std::max<double>(Shares(share), cores), Cycles(share),
                                Shares(share), share[kN] != r_.base[kN]);
          if (!best || cost < least) best = share, least = cost;
        }
      }
    }
    return best;
  }

  std::vector<int64_t> BasesOf(Axis axis, int64_t extent, int64_t widest) const {
    if (r_.base[axis] > 0 && r_.base[axis] % (axis == kK ? Unit(kK) : kFractal) == 0)
      return {r_.base[axis]};
    const int64_t unit = Unit(axis);
    int64_t most = std::min<int64_t>(RoundUp(extent, unit), widest);
    if (r_.most_base[axis] > 0) most = std::min<int64_t>(most, RoundUp(r_.most_base[axis], unit));
    std::vector<int64_t> bases;
    for (int64_t base = most; base > 0 && (base == most || base >= r_.least_base[axis]);
         base -= unit)
      bases.push_back(base);
    return bases;
  }

  bool ChooseBase(const Sizes& single, Tiling& best) const {
    std::optional<std::tuple<double, int64_t>> least;
    for (const int64_t n : BasesOf(kN, single[kN], kWidestBase)) {
      for (const int64_t m : BasesOf(kM, single[kM], kWidestBase)) {
        // The elements that are loaded for each one along K.
        double loads = double(CeilDiv(single[kN], n)) * single[kM] +
                       double(CeilDiv(single[kM], m)) * single[kN];
        for (const auto& [axis, base] : {std::pair{kM, m}, {kN, n}})
          loads *= RoundUp(single[axis], Unit(axis)) % base ? 2 : 1;
        const std::tuple cost(loads, m * n);
        Tiling tiling = best;
        tiling.baseM = m, tiling.baseN = n;
        if ((!least || cost < *least) && Complete(single, tiling)) best = tiling, least = cost;
      }
    }
    return least.has_value();
  }

  // Fills in all that follows from baseM and baseN. False if they do not fit.
  bool Complete(const Sizes& single, Tiling& t) const {
    const int64_t tile_elems = int64_t{t.baseM} * t.baseN;
    const bool is_in_ub = r_.c.position >= TPosition::VECIN && r_.c.position <= TPosition::VECCALC;
    if (tile_elems * kSumBytes > r_.l0c_bytes) return false;
    if (is_in_ub && tile_elems * BitsOf(r_.c.dtype) / 8 > r_.ub_bytes) return false;
    if (t.isBias && t.baseN * kSumBytes > r_.bias_table_bytes) return false;
    t.dbL0C = 2 * tile_elems * kSumBytes <= r_.l0c_bytes ? 2 : 1;
    t.shareL0CSize = t.dbL0C * tile_elems * kSumBytes;

    int64_t other_bytes = t.isBias ? RoundUp(t.baseN * BitsOf(r_.bias.dtype) / 8, 64) : 0;
    other_bytes += r_.has_scales ? t.baseN * sizeof(uint64_t) : 0;
    int64_t l1_bytes = r_.l1_bytes - other_bytes;
    for (const auto& [matrix, axis] : {std::pair{r_.a, kM}, {r_.b, kN}}) {
      if (IsInL1(matrix))
        l1_bytes -= RoundUp(single[axis], kFractal) * RoundUp(single[kK], Unit(kK)) * bits_ / 8;
    }
    const std::vector<int64_t> depths = BasesOf(kK, single[kK], kDeepestBase);
    for (const int buffers : {2, 1}) {
      for (const int64_t k : depths) {
        // All of K, or a power of two.
        if (k != depths[0] && (k & (k - 1)) != 0) continue;
        const int64_t a_bytes = RoundUp(t.baseM, Unit(kM)) * k * bits_ / 8;
        const int64_t b_bytes = RoundUp(t.baseN, Unit(kN)) * k * bits_ / 8;
        if (buffers * a_bytes > r_.l0a_bytes || buffers * b_bytes > r_.l0b_bytes) continue;
        t.baseK = k;
        t.dbL0A = t.dbL0B = buffers;
        const int64_t a_room = IsInL1(r_.a) ? 0 : a_bytes, b_room = IsInL1(r_.b) ? 0 : b_bytes;
        if (!ascend_sim::ChooseL1Steps(t, a_room, b_room, l1_bytes)) continue;
        t.shareL1Size = t.depthA1 * a_room + t.depthB1 * b_room + other_bytes;
        return true;
      }
    }
    return false;
  }

  const MatmulRequest& r_;
  const Sizes shape_;
  const int64_t bits_;
};

}  // namespace

MatmulApiTilingBase::MatmulApiTilingBase() {
  const ascend_ops::Architecture& arch = ascend_sim::CurrentSettings().chip->arch;
  request_.l1_bytes = arch.l1_bytes;
  request_.l0a_bytes = arch.l0a_bytes;
  request_.l0b_bytes = arch.l0b_bytes;
  request_.l0c_bytes = arch.l0c_bytes;
  request_.ub_bytes = arch.ub_bytes;
  request_.bias_table_bytes = arch.bias_table_bytes;
}

MatmulApiTilingBase::MatmulApiTilingBase(const platform_ascendc::PlatformAscendC& platform)
    : MatmulApiTilingBase() {
  uint64_t bytes;
  platform.GetCoreMemSize(platform_ascendc::CoreMemType::L1, bytes);
  request_.l1_bytes = bytes;
}

MatmulApiTilingBase::MatmulApiTilingBase(const PlatformInfo& platform) : MatmulApiTilingBase() {
  request_.l0a_bytes = platform.l0ASize;
  request_.l0b_bytes = platform.l0BSize;
  SetBufferSpace(platform.l1Size, platform.l0CSize, platform.ubSize);
}

int32_t MatmulApiTilingBase::SetOrgShape(int32_t m, int32_t n, int32_t ka, int32_t kb) {
  if (std::min({m, n, ka, kb}) <= 0) return -1;
  Tiling& t = request_.given;
  t.M = m, t.N = n, t.Ka = ka, t.Kb = kb;
  return 0;
}

int32_t MatmulApiTilingBase::SetALayout(int32_t b, int32_t s, int32_t n, int32_t g, int32_t d) {
  Tiling& t = request_.given;
  t.ALayoutInfoB = b, t.ALayoutInfoS = s, t.ALayoutInfoN = n, t.ALayoutInfoG = g,
  t.ALayoutInfoD = d;
  return 0;
}

int32_t MatmulApiTilingBase::SetBLayout(int32_t b, int32_t s, int32_t n, int32_t g, int32_t d) {
  Tiling& t = request_.given;
  t.BLayoutInfoB = b, t.BLayoutInfoS = s, t.BLayoutInfoN = n, t.BLayoutInfoG = g,
  t.BLayoutInfoD = d;
  return 0;
}

int32_t MatmulApiTilingBase::SetCLayout(int32_t b, int32_t s, int32_t n, int32_t g, int32_t d) {
  Tiling& t = request_.given;
  t.CLayoutInfoB = b, t.CLayoutInfoS1 = s, t.CLayoutInfoN = n, t.CLayoutInfoG = g;
  t.CLayoutInfoS2 = d;
  return 0;
}

int32_t MatmulApiTilingBase::SetBatchInfoForNormal(int32_t batchA, int32_t batchB, int32_t m,
                                                   int32_t n, int32_t k) {
  if (std::min({batchA, batchB, m, n, k}) <= 0) return -1;
  SetALayout(batchA, m, 1, 1, k);
  SetBLayout(batchB, n, 1, 1, k);
  SetCLayout(std::max(batchA, batchB), m, 1, 1, n);
  return SetBatchNum(std::max(batchA, batchB));
}

int32_t MatmulApiTilingBase::SetFixSplit(int32_t baseMIn, int32_t baseNIn, int32_t baseKIn) {
  for (const int32_t base : {baseMIn, baseNIn}) {
    if (base != -1 && (base <= 0 || base % kFractal != 0)) return -1;
  }
  return Set(request_.base, {baseMIn, baseNIn, baseKIn});
}

int32_t MatmulApiTilingBase::SetBufferSpace(int32_t l1Size, int32_t l0CSize, int32_t ubSize,
                                            int32_t btSize) {
  if (std::min({l1Size, l0CSize, ubSize, btSize}) < -1) return -1;
  if (l1Size != -1) request_.l1_bytes = l1Size;
  if (l0CSize != -1) request_.l0c_bytes = l0CSize;
  if (ubSize != -1) request_.ub_bytes = ubSize;
  if (btSize != -1) request_.bias_table_bytes = btSize;
  return 0;
}

int64_t MatmulApiTilingBase::GetTiling(AscendC::tiling::TCubeTiling& tiling) {
  if (const char* reason = Search(request_).Run(result_)) {
    std::fprintf(stderr, "GetTiling: %s\n", reason);
    result_ = {};
    return -1;
  }
  tiling = result_;
  return 0;
}

int64_t MatmulApiTilingBase::GetTiling(optiling::TCubeTiling& tiling) {
  Tiling plain;
  if (GetTiling(plain) == -1) return -1;
  ascend_sim::LoadTiling(tiling, &plain);
  return 0;
}

int32_t MatmulApiTilingBase::CountCores(int32_t& dim, int32_t& mDim, int32_t& nDim) const {
  if (result_.usedCoreNum == 0) return -1;
  dim = result_.usedCoreNum;
  mDim = CeilDiv(ShapeOf(request_)[kM], result_.singleCoreM);
  nDim = CeilDiv(ShapeOf(request_)[kN], result_.singleCoreN);
  return 0;
}

int32_t MultiCoreMatmulTiling::GetSingleShape(int32_t& shapeM, int32_t& shapeN, int32_t& shapeK) {
  shapeM = result_.singleCoreM, shapeN = result_.singleCoreN, shapeK = result_.singleCoreK;
  return result_.usedCoreNum == 0 ? -1 : 0;
}

}  // namespace matmul_tiling
