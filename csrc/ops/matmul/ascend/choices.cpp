// The environment variable that pins choices.
//
// ASCEND_OPS_MATMUL_PLAN is a list such as tile_m=128,tile_n=256,window=1. It is read at every
// call, and the planner chooses the rest. Sizes are cut down to those of the call, and choices that
// do not fit the chip or the call are refused.
//
// - tile_m, tile_n: A multiple of 16, to 512.
// - stage_k: A multiple of 16, to 4096.
// - slices: 1 to 64.
// - window: Tile rows; 1 walks the result row by row.
// - stagger: How many different stages cores start at; 1 turns it off.
// - pack: none, a, b or ab.
// - route: direct, gm, ub or second-launch.
// - l2: all, so that nothing bypasses it.
#include <charconv>
#include <cstdlib>

#include "ops/matmul/ascend/plan.h"

namespace ascend_ops {
namespace {

constexpr int64_t kMaxNumber = 1 << 20;

int64_t Number(std::string_view name, std::string_view text, int64_t unit, int64_t most) {
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || value < unit || value > most ||
      value % unit != 0) {
    Refuse(kMatmulPlanVariable, ": ", name, " must be ",
           unit == 1 ? "a number" : Text("a multiple of ", unit), " from ", unit, " to ", most,
           ", got '", text, "'");
  }
  return value;
}

MatmulRoute Route(std::string_view text) {
  const auto found = std::find(std::begin(kRouteNames), std::end(kRouteNames), text);
  if (found == std::end(kRouteNames)) {
    Refuse(kMatmulPlanVariable, ": route must be direct, gm, ub or second-launch, got '", text,
           "'");
  }
  return static_cast<MatmulRoute>(found - kRouteNames);
}

void Pin(PinnedChoices& pinned, std::string_view name, std::string_view value) {
  if (name == "tile_m") {
    pinned.tile_m = Number(name, value, kFractalRows, kMaxTileSide);
  } else if (name == "tile_n") {
    pinned.tile_n = Number(name, value, kFractalRows, kMaxTileSide);
  } else if (name == "stage_k") {
    pinned.stage_k = Number(name, value, kFractalRows, kMaxStageK);
  } else if (name == "slices") {
    pinned.slices = Number(name, value, 1, kMaxSlices);
  } else if (name == "window") {
    pinned.window = Number(name, value, 1, kMaxNumber);
  } else if (name == "stagger") {
    pinned.stagger = Number(name, value, 1, kMaxNumber);
  } else if (name == "pack") {
    if (value != "none" && value != "a" && value != "b" && value != "ab") {
      Refuse(kMatmulPlanVariable, ": pack must be none, a, b or ab, got '", value, "'");
    }
    pinned.packs_a = value == "a" || value == "ab";
    pinned.packs_b = value == "b" || value == "ab";
  } else if (name == "route") {
    pinned.route = Route(value);
  } else if (name == "l2") {
    if (value != "all") Refuse(kMatmulPlanVariable, ": l2 must be all, got '", value, "'");
    pinned.caches_everything = true;
  } else {
    Refuse(kMatmulPlanVariable,
           " takes tile_m, tile_n, stage_k, slices, window, stagger, pack, route and l2, ",
           "each as name=value, got '", name, "'");
  }
}

}  // namespace

PinnedChoices ReadPinnedChoices() {
  PinnedChoices pinned;
  const char* variable = std::getenv(kMatmulPlanVariable);
  for (std::string_view rest = variable ? variable : ""; !rest.empty();) {
    const std::string_view item = rest.substr(0, rest.find(','));
    rest.remove_prefix(std::min(item.size() + 1, rest.size()));
    const std::string_view name = item.substr(0, item.find('='));
    Pin(pinned, name, item.substr(std::min(name.size() + 1, item.size())));
    pinned.any = true;
  }
  return pinned;
}

}  // namespace ascend_ops
