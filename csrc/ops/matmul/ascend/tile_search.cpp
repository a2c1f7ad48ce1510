// Each Try function makes one choice in turn, and leaves the next to the function below it.
#include "ops/matmul/ascend/plan.h"

namespace ascend_ops {
namespace {

constexpr int64_t kWindowRows = 4;
constexpr int64_t kStaggerStages = 8;
// A shorter slice would spend more on storing its sums than on making them.
constexpr int64_t kMinSliceK = 256;

// Multiples of 16 that cut `total` evenly, and those of 64, whose rows are aligned. The largest
// come first, as their times rule out most of the others.
Sizes TileSides(int64_t total, int64_t pinned) {
  if (pinned != 0) return {std::min(pinned, AlignUp(total, kFractalRows))};
  Sizes sides = EvenSizes(CeilDiv(total, kFractalRows), kMaxTileSide / kFractalRows,
                          [](int64_t side) { return side % 4 == 0; });
  for (int64_t& side : sides) side *= kFractalRows;
  return {sides.rbegin(), sides.rend()};
}

// Which of false and true to try.
struct Flags {
  bool least;
  bool most;
};

class MatmulPlanner {
 public:
  MatmulPlanner(const MatmulTiling& call, const PinnedChoices& pinned, const Chip& chip)
      : t_(call), pinned_(pinned), chip_(chip), elem_bytes_(ElemBytes(call.dtype)) {}

  MatmulTiling Run() {
    Sweep([&](int64_t height, int64_t width) { return TryTile(height, width), true; },
          TileSides(t_.m, pinned_.tile_m), TileSides(t_.n, pinned_.tile_n));
    if (!best_.found()) {
      Refuse("no plan for this call on ", chip_.name, " has the choices of ", kMatmulPlanVariable);
    }
    if (pinned_.stagger == 0) TryLessStagger();
    if (pinned_.window == 0) TryTallerWindows();
    ChooseL2Policy(best_.plan);
    return best_.plan;
  }

 private:
  void TryTile(int64_t height, int64_t width) {
    t_.tile_m = height;
    t_.tile_n = width;
    most_step_ = DivideL0(t_.buffers, height, width, chip_.arch) * kBlockBytes / elem_bytes_;
    if (most_step_ == 0) return;
    t_.row_tiles = CeilDiv(t_.m, height);
    t_.col_tiles = CeilDiv(t_.n, width);
    if (LeastCycles() > best_.cycles) return;
    t_.window_rows = std::min(t_.row_tiles, pinned_.window ? pinned_.window : kWindowRows);
    t_.piece_rows = std::min<int64_t>(kMaxRepeats, kFinishSlotBytes / (width * kAccumulatorBytes));

    if (pinned_.slices != 0) return TrySlices(pinned_.slices);
    TrySlices(1);
    // Slicing the sum gives work to cores that the tiles leave idle.
    const int64_t slices =
        std::min<int64_t>({chip_.cube_cores / (t_.batches * t_.row_tiles * t_.col_tiles),
                           t_.k / kMinSliceK, kMaxSlices});
    if (slices > 1) TrySlices(slices);
  }

  // What the Mmads of this tile size take, however well they are spread.
  double LeastCycles() const {
    const double tiles = 1.0 * t_.batches * t_.row_tiles * t_.col_tiles / chip_.cube_cores;
    const double fractal_cycles =
        std::max(1.0 * t_.tile_m * t_.tile_n / chip_.arch.macs_16bit,
                 (t_.tile_m + t_.tile_n) * elem_bytes_ / CostsOf(chip_).l0a_rate);
    return (tiles > 1 ? std::ceil(tiles) : tiles) * t_.k * fractal_cycles;
  }

  void TrySlices(int64_t slices) {
    // Slices start on whole lines of L2 where they are long enough.
    const int64_t share = CeilDiv(t_.k, slices);
    t_.slice_k = AlignUp(share, share >= kMinSliceK ? kL2LineBytes / elem_bytes_ : kFractalRows);
    t_.slices = CeilDiv(t_.k, t_.slice_k);
    t_.tiles = t_.slices * t_.batches * t_.row_tiles * t_.col_tiles;
    if (pinned_.route) return TryRoute(*pinned_.route);
    if (t_.slices > 1) return TryRoute(MatmulRoute::kSecondLaunch);
    TryRoute(MatmulRoute::kDirect);
    const bool in_pieces =
        CostsOf(chip_).fixpipe_piece > 0 && t_.ending.out_pitch_bytes % kL2LineBytes != 0;
    if (!t_.ending.has_bias && CanStoreDirectly() && !in_pieces) return;
    // A fused launch takes two vector cores for each cube core.
    if (chip_.vector_cores < 2) return TryRoute(MatmulRoute::kSecondLaunch);
    TryRoute(chip_.arch.has_l0c_to_ub ? MatmulRoute::kThroughUb : MatmulRoute::kThroughGm);
  }

  bool PitchFitsFixpipe() const { return t_.n <= std::numeric_limits<uint32_t>::max(); }

  bool CanStoreDirectly() const {
    const bool bias_fits = t_.tile_n * kAccumulatorBytes <= chip_.arch.bias_table_bytes;
    return !Activates(t_) && (!t_.ending.has_bias || bias_fits) && PitchFitsFixpipe();
  }

  void TryRoute(MatmulRoute route) {
    t_.route = route;
    t_.hand_over_slots = kRingSlots;
    int64_t cores = chip_.cube_cores;
    if (route == MatmulRoute::kSecondLaunch) {
      if (!PitchFitsFixpipe()) return;
    } else if (t_.slices > 1 || (route == MatmulRoute::kDirect && !CanStoreDirectly())) {
      return;
    } else if (route != MatmulRoute::kDirect) {
      cores = std::min<int64_t>(cores, chip_.vector_cores / 2);
    }
    if (route == MatmulRoute::kThroughUb) {
      const uint32_t room_bytes = UsableUbBytes(chip_.arch) - kFinishSumsAddress;
      t_.hand_over_slots = std::min(2u, room_bytes / (t_.buffers.l0c_slot_bytes / 2));
      if (!chip_.arch.has_l0c_to_ub || t_.hand_over_slots == 0) return;
    }
    if (cores == 0) return;
    t_.cores = std::min(cores, t_.tiles);

    const int64_t whole = AlignUp(std::min(t_.k, t_.slice_k), kFractalRows);
    if (pinned_.stage_k != 0) {
      TryStage(std::min(whole, pinned_.stage_k));
      return;
    }
    for (int64_t stage_k = 128 / elem_bytes_; stage_k <= kMaxStageK; stage_k *= 2) {
      if (!TryStage(std::min(whole, stage_k)) || stage_k >= whole) break;
    }
    // The longest even stages that two slots hold.
    const int64_t most = L1Bytes() / 2 / ((t_.tile_m + t_.tile_n) * elem_bytes_ * kFractalRows);
    const int64_t even =
        EvenPart(whole / kFractalRows, std::min<int64_t>(most, kMaxStageK / kFractalRows)) *
        kFractalRows;
    if ((even & (even - 1)) != 0 && even < whole) TryStage(even);
  }

  uint32_t L1Bytes() const {
    return chip_.arch.l1_bytes - (chip_.arch.number == kDav2201.number ? kReservedL1Bytes : 0);
  }

  // False if L1 cannot hold two such stages.
  bool TryStage(int64_t stage_k) {
    t_.stage_k = stage_k;
    t_.b.l1_offset_bytes = t_.tile_m * stage_k * elem_bytes_;
    t_.l1_bias_offset_bytes = (t_.tile_m + t_.tile_n) * stage_k * elem_bytes_;
    const bool holds_bias = t_.route == MatmulRoute::kDirect && t_.ending.has_bias;
    t_.l1_slot_bytes = t_.l1_bias_offset_bytes +
                       (holds_bias ? AlignUp(t_.tile_n * kAccumulatorBytes, kFractalBytes) : 0);
    const int64_t most_slots = std::min(kMaxSlots, L1Bytes() / t_.l1_slot_bytes);
    if (most_slots < 2) return false;

    t_.buffers.step_elems =
        EvenPart(stage_k / kFractalRows, most_step_ / kFractalRows) * kFractalRows;

    TryPacking(most_slots);
    // If a tile's stages go round the slots evenly, operands can stay in L1 for the next tile.
    const int64_t stages = CeilDiv(std::min(t_.k, t_.slice_k), stage_k);
    if (const int64_t slots = std::max<int64_t>(stages, 2); slots < most_slots) TryPacking(slots);
    return true;
  }

  // Packing can pay for an operand that is read often, if its rows lie badly.
  Flags PackingChoices(const MatmulOperand& operand, int64_t reads,
                       std::optional<bool> pinned) const {
    if (operand.is_in_fractals) return {0, 0};
    // A slice must start where a panel does.
    const bool is_possible =
        !operand.rows_are_lines || t_.slices == 1 || t_.slice_k % t_.stage_k == 0;
    if (pinned) return {*pinned && is_possible, *pinned && is_possible};
    const bool lies_well = PitchFitsNd2Nz(operand.pitch_elems) &&
                           operand.pitch_elems * elem_bytes_ % kL2LineBytes == 0;
    return {false, is_possible && reads > 2 && !lies_well};
  }

  void TryPacking(int64_t l1_slots) {
    t_.buffers.l1_slots = l1_slots;
    t_.stagger_stages = std::min(CeilDiv(std::min(t_.k, t_.slice_k), t_.stage_k),
                                 pinned_.stagger ? pinned_.stagger : kStaggerStages);
    t_.a.is_staggered = t_.stagger_stages > 1 && t_.col_tiles > 1;
    t_.b.is_staggered = t_.stagger_stages > 1 && t_.row_tiles > 1;
    const Flags a = PackingChoices(t_.a, t_.col_tiles, pinned_.packs_a);
    const Flags b = PackingChoices(t_.b, t_.row_tiles, pinned_.packs_b);
    for (t_.a.is_packed = a.least; t_.a.is_packed <= a.most; ++t_.a.is_packed) {
      for (t_.b.is_packed = b.least; t_.b.is_packed <= b.most; ++t_.b.is_packed) Offer();
    }
  }

  void Offer() { best_.Offer(t_, Estimate(t_, chip_).total); }

  // Cores in step share their first fetches from HBM, and so start sooner.
  void TryLessStagger() {
    t_ = best_.plan;
    if (t_.stagger_stages == 1) return;
    for (const auto& [a, b] : {std::pair{true, false}, {false, true}, {false, false}}) {
      t_.a.is_staggered = a;
      t_.b.is_staggered = b;
      Offer();
    }
  }

  // If b does not stay in L2, fewer windows read it fewer times. Their rows of a must stay.
  void TryTallerWindows() {
    t_ = best_.plan;
    if (1.0 * t_.n * t_.slice_k * elem_bytes_ <= chip_.l2_bytes / 2) return;
    for (int64_t rows = 2 * kWindowRows; rows <= 8 * kWindowRows; rows += kWindowRows) {
      if (1.0 * rows * t_.tile_m * t_.slice_k * elem_bytes_ > chip_.l2_bytes / 4) return;
      t_.window_rows = std::min(rows, t_.row_tiles);
      Offer();
    }
  }

  // Once the tensors outgrow L2, an operand that is read once goes around it.
  void ChooseL2Policy(MatmulTiling& t) const {
    const double a_bytes = OperandBytes(t, t.a, t.m), b_bytes = OperandBytes(t, t.b, t.n);
    if (pinned_.caches_everything || a_bytes + b_bytes + ResultBytes(t) <= chip_.l2_bytes) return;
    const double line_bytes = 1.0 * t.batches * t.k * elem_bytes_;
    t.a.bypasses_l2 = !t.a.is_packed && t.col_tiles == 1 && a_bytes == t.m * line_bytes;
    t.b.bypasses_l2 = !t.b.is_packed && t.row_tiles == 1 && b_bytes == t.n * line_bytes;
  }

  MatmulTiling t_;
  const PinnedChoices& pinned_;
  const Chip& chip_;
  const int64_t elem_bytes_;
  int64_t most_step_ = 0;  // in elements, for the tile being tried
  Fastest<MatmulTiling> best_;
};

}  // namespace

MatmulTiling SearchTiles(const MatmulTiling& call, const PinnedChoices& pinned, const Chip& chip) {
  return MatmulPlanner(call, pinned, chip).Run();
}

}  // namespace ascend_ops
