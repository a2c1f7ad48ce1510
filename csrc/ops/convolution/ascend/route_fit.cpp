#include "ops/convolution/ascend/route_fit.h"

#include "ascend/host/capacity.h"
#include "ops/convolution/ascend/tile_fit.h"

namespace ascend_ops {
namespace {

// UB holds no more at 16 lanes.
constexpr int64_t kMaxRoutePixels = 2048;
// Enough for an Add to outweigh its start.
constexpr int64_t kTotalElems = 2048;

bool Overlaps(const RouteAxis& axis) { return axis.pool > axis.stride && axis.pooled > 1; }

bool EachWindowIsInATile(const RouteAxis& axis) {
  return axis.padding == 0 && (axis.pooled - 1) * axis.stride + axis.pool <= axis.conv &&
         (axis.tile >= axis.conv || (axis.tile % axis.stride == 0 && axis.pool <= axis.stride));
}

// The most that meet a tile.
int64_t TileWindows(const RouteAxis& axis) {
  const bool starts_with_window = axis.tile % axis.stride == 0;
  const int64_t reach = int64_t{axis.tile} + axis.pool - 1;
  if (axis.tile >= axis.conv + axis.shift) return axis.pooled;
  return std::min(axis.pooled,
                  starts_with_window ? reach / axis.stride : CeilDiv(reach, axis.stride));
}

// The ways to cut a direction, ascending: between windows, or anywhere if a window is large.
std::vector<RouteAxis> Cuts(RouteAxis axis) {
  std::vector<RouteAxis> cuts;
  for (axis.tile = 1; axis.tile < std::min<int64_t>({axis.stride, axis.conv, kMaxRoutePixels});
       axis.tile *= 2) {
    cuts.push_back(axis);
  }
  axis.shift = axis.padding % axis.stride;
  const int64_t strides = CeilDiv(axis.conv + axis.shift, axis.stride);
  for (const int64_t count : EvenSizes(strides, kMaxRoutePixels / axis.stride)) {
    axis.tile = count * axis.stride;
    if (axis.tile < axis.conv) cuts.push_back(axis);
  }
  axis.shift = 0;
  axis.tile = std::min(axis.conv, kMaxRoutePixels);
  if (axis.tile == axis.conv) cuts.push_back(axis);
  return cuts;
}

// Returns whether UB holds it all.
bool LayOutUb(RouteTiling& t, const Chip& chip) {
  const int64_t elem_bytes = ElemBytes(t.dtype), lanes = t.lanes;
  const int64_t windows = t.rows.part * t.cols.part, pixels = t.rows.tile * t.cols.tile;
  const bool is_narrow = elem_bytes < kAccumulatorBytes, widens = t.scales || t.adds;
  const auto part_bytes = [&](int64_t bytes) {
    return bytes == 0 ? 0 : windows * lanes * bytes + kActivationRoomBytes;
  };
  int64_t end = 0;
  // Each buffer starts in the first bank group, or in the ninth: the sources of an Add then differ.
  const auto take = [&](int64_t bytes, int64_t phase_bytes = 0) {
    const int64_t start =
        bytes == 0 ? 0 : AlignUp(end - phase_bytes, 2 * kRepeatBytes) + phase_bytes;
    end = std::max(end, start + bytes);
    return UbRegion{static_cast<uint32_t>(start), static_cast<uint32_t>(bytes)};
  };
  RouteUb& ub = t.ub;
  const int64_t patch_windows = AlignUp(windows, kFractalRows);
  if (t.plane_pitch_bytes) t.plane_pitch_bytes = patch_windows * elem_bytes | kBlockBytes;
  ub.grad_in = take(t.plane_pitch_bytes ? lanes * t.plane_pitch_bytes : part_bytes(elem_bytes));
  ub.choices_in = take(part_bytes(t.code_bytes));
  ub.sums_in = take(part_bytes(t.has_sums * kAccumulatorBytes));
  ub.values = take(part_bytes(elem_bytes));
  ub.wide = is_narrow ? take(part_bytes(widens * kAccumulatorBytes)) : ub.values;
  ub.bits = take(CeilDiv(part_bytes(1), 8 * kBlockBytes) * kBlockBytes);

  const int64_t shared = AlignUp(end, 2 * kRepeatBytes);
  ub.codes = take(part_bytes(t.code_bytes ? sizeof(uint16_t) : 0));
  ub.taken = take(part_bytes(widens ? kAccumulatorBytes : t.code_bytes ? elem_bytes : 0));
  ub.spare = take(part_bytes(t.scales * kAccumulatorBytes));
  const auto overlay = [&](int64_t bytes) {
    end = std::max(end, shared + bytes);
    return UbRegion{static_cast<uint32_t>(shared), static_cast<uint32_t>(bytes)};
  };
  if (t.plane_pitch_bytes)
    ub.transposed = overlay(patch_windows * (lanes * elem_bytes | kBlockBytes));
  // Then only the bias needs it, once the places are done.
  if (is_narrow && !widens && t.total_pixels) ub.wide = overlay(part_bytes(kAccumulatorBytes));

  const bool adds_apart = t.adds && is_narrow;
  ub.added = take(adds_apart * pixels * lanes * kAccumulatorBytes);
  const bool has_tile = t.stores || (t.adds && !adds_apart);
  ub.out = take(lanes * std::max<int64_t>(has_tile * pixels * elem_bytes, kAccumulatorBytes));
  if (t.total_pixels) t.total_pixels = EvenPart(t.adds ? pixels : windows, kTotalElems / lanes);
  ub.totals = take(t.total_pixels * lanes * kAccumulatorBytes, kRepeatBytes);
  return end <= UsableUbBytes(chip.arch);
}

// Of one tile.
double VectorCycles(const RouteTiling& t, const Costs& costs, double parts) {
  const int64_t elem_bytes = ElemBytes(t.dtype), value_bytes = t.adds ? 4 : elem_bytes;
  const double windows = t.rows.part * t.cols.part, pixels = t.rows.tile * t.cols.tile;
  const auto pass = [&](double count, int64_t bytes) {
    return costs.vector_issue + costs.finish_repeat * count * t.lanes * bytes / kRepeatBytes;
  };
  double part = costs.tile_issue + (t.plane_pitch_bytes ? 3 : 1) * pass(windows, elem_bytes) +
                (t.code_bytes > 0) * pass(windows, 2) +
                (t.adds + 3 * t.scales + 16 * t.has_sums) * pass(windows, 4);
  if (t.total_pixels && !t.adds) part += 3.5 * pass(windows, 4);
  double tile = t.adds ? (2 + (t.total_pixels > 0)) * pass(pixels, 4) : 0;
  if (!t.stores && !t.adds) return parts * part;

  // The pixels of windows that land in the tile, and the places of parts that bring some.
  const auto landing = [](const RouteAxis& axis) {
    return axis.pool * std::min<double>(axis.pooled, 1.0 * axis.tile / axis.stride);
  };
  const auto places = [&](const RouteAxis& axis) {
    return std::min<double>(landing(axis), axis.pool * CeilDiv(TileWindows(axis), axis.part));
  };
  const double landed = landing(t.rows) * landing(t.cols), taken = places(t.rows) * places(t.cols);
  if (t.code_bytes) tile += taken * (pass(landed / taken, 2) + pass(landed / taken, value_bytes));
  const double repeats = CeilDiv(t.lanes * value_bytes, kRepeatBytes);
  tile += landing(t.rows) * places(t.cols) * (t.adds ? repeats : 1) * costs.vector_issue +
          landed * repeats * (t.adds ? 2 : 1);
  return parts * part + tile;
}

Fastest<RouteTiling> ShareAmongCores(RouteTiling t, const Chip& chip) {
  const Costs& costs = CostsOf(chip);
  const int64_t elem_bytes = ElemBytes(t.dtype), filters = std::min<int64_t>(t.lanes, t.filters);
  const double parts =
      CeilDiv(TileWindows(t.rows), t.rows.part) * CeilDiv(TileWindows(t.cols), t.cols.part);
  const double windows = t.rows.part * t.cols.part, pixels = t.rows.tile * t.cols.tile;
  const auto requests = [&](double count, double run, int64_t bytes) {
    return bytes == 0 ? 0 : PixelRequests(count, run, filters * bytes, t.filters * bytes);
  };
  const double loads =
      parts *
      (requests(windows, windows, t.code_bytes) + requests(windows, windows, t.has_sums * 4) +
       (t.plane_pitch_bytes
            ? filters * L2Requests(std::max<double>(windows * elem_bytes, kBlockBytes))
            : PixelRequests(windows, windows, filters * elem_bytes, t.grad.col)));
  const double stores =
      requests(pixels, t.tile_counts[2] == 1 ? pixels : t.cols.tile, t.stores * elem_bytes);
  const double load = loads * costs.copy_request + parts * costs.load_latency;
  const double store = stores * costs.conv_request + t.stores * costs.store_latency;
  const double vector = VectorCycles(t, costs, parts);
  // With a slot each way, a copy overlaps only a part of the vector unit's work.
  const double alone = std::max({vector, load + vector / 4, store + vector / 2});

  const int64_t tiles = t.tile_counts[0] * t.tile_counts[1] * t.tile_counts[2];
  const int64_t groups = t.job_counts[0];
  const double filled =
      1.0 * t.rows.conv * t.cols.conv / (t.tile_counts[1] * t.tile_counts[2] * pixels);
  const double l2 = filled * tiles * groups * (loads + stores) * costs.l2_request / chip.cube_cores;
  Fastest<RouteTiling> best;
  for (int64_t most = chip.vector_cores; most > 0; most = most * 2 / 3) {
    const int64_t each = std::max<int64_t>(CeilDiv(tiles, std::max<int64_t>(most / groups, 1)), 1);
    const int64_t shares = t.job_counts[1] = std::max<int64_t>(CeilDiv(tiles, each), 1);
    t.cores = EvenPart(groups * shares, most);
    const double core = CeilDiv(groups * shares, t.cores) * each * alone;
    const bool adds_shares = t.total_pixels && shares > 1;
    best.Offer(t, std::max(core, l2) + costs.copy_overlap_loss * (core + l2) +
                      (load + vector + store - alone) + t.cores * costs.vector_start +
                      adds_shares * (costs.launch + costs.load_latency + costs.store_latency));
  }
  return best;
}

// Takes the largest parts that fit.
Fastest<RouteTiling> FitTile(RouteTiling t, const Chip& chip) {
  if (int64_t{t.rows.tile} * t.cols.tile > kMaxRoutePixels) return {};
  t.job_counts[0] = CeilDiv(t.filters, t.lanes);
  t.tile_counts[1] = CeilDiv(t.rows.conv + t.rows.shift, t.rows.tile);
  t.tile_counts[2] = CeilDiv(t.cols.conv + t.cols.shift, t.cols.tile);
  // The bias's gradient can be summed from the windows if none of their places may be left out,
  // and no code can be negative.
  const bool totals_windows = EachWindowIsInATile(t.rows) && EachWindowIsInATile(t.cols);
  t.adds = Overlaps(t.rows) || Overlaps(t.cols) || t.code_bytes > 1 ||
           (t.total_pixels && !totals_windows);
  const int64_t rows = TileWindows(t.rows), cols = TileWindows(t.cols);
  t.rows.part = t.tile_counts[2] == 1 ? rows : 1;
  t.cols.part = cols;
  while (t.rows.part * t.cols.part > kMaxRoutePixels || !LayOutUb(t, chip)) {
    if (t.cols.part == 1 && t.rows.part == 1) return {};
    int32_t& part = t.rows.part > 1 ? t.rows.part : t.cols.part;
    part = CeilDiv(part, 2);
  }
  return ShareAmongCores(t, chip);
}

RouteTiling Search(RouteTiling t, const Chip& chip) {
  // In UB each pixel's codes start on a block.
  const int64_t unit = t.code_bytes == 1 ? kBlockBytes : kFractalRows;
  const auto fills_repeats = [&](int64_t units) { return units * unit % kRepeatFloats == 0; };
  Fastest<RouteTiling> best;
  const auto fits = [&](int64_t units, const RouteAxis& cols, const RouteAxis& rows) {
    t.lanes = units * unit;
    t.rows = rows;
    t.cols = cols;
    const Fastest<RouteTiling> fitted = FitTile(t, chip);
    best.Offer(fitted);
    return fitted.found();
  };
  Sweep(fits, EvenSizes(CeilDiv(t.filters, unit), kMaxTileFilters / unit, fills_repeats),
        Cuts(t.cols), Cuts(t.rows));
  return best.plan;
}

}  // namespace

RouteTiling FitRoute(const RouteTiling& untiled, const Chip& chip) {
  return Remembered(KeyOf(untiled), chip, [&] { return Search(untiled, chip); });
}

}  // namespace ascend_ops
