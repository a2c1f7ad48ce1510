#pragma once

#include "ascend/host/capacity.h"
#include "ascend/host/executor.h"
#include "core/search.h"
#include "ops/convolution/ascend/tiling.h"
#include "ops/convolution/op.h"

namespace ascend_ops {

// A checked call of any operator or layer that runs on these kernels.
struct ConvCall : ops::Convolution {
  TensorView out;  // with a batch dimension
  // Not 0 if weight and bias are packed already: then the filter rows that became channels, or 1.
  int64_t packed_rows = 0;
  // Given for a layer that only the channel kernel can take. Its weight and bias need no packing.
  std::optional<ChannelWork> channel = {};
  // Each output pixel becomes this many: copies in the channel kernel, and its groups on the cube.
  Pair upsample = {1, 1};
  int64_t scratch_bytes = INT64_MAX;  // a wish, and no limit
  bool follows_its_kernel = false;
  // What training keeps, without gaps.
  std::optional<TensorView> choices = {};
  std::optional<TensorView> sums = {};

  bool Spreads() const { return !channel && upsample != Pair{1, 1}; }
};

// A tile holds at least one pool window, and UB holds little more than this at 16 filters.
inline constexpr int64_t kMaxPoolPixels = 512;
// One fractal of the sum for this many fills half of L0A.
inline constexpr int64_t kMaxTilePixels = 1024;

// Every algorithm here is direct.
void AddConvolution(Executor& executor, ConvCall call);
// For an eager call, whose result is contiguous.
bool IsMatmul(const ConvCall& call);
void AddAsMatmul(Executor& executor, ConvCall call);
void AddMean(Executor& executor, TensorView x, const TensorView& out);

bool IsDepthwise(const ConvCall& call);

inline constexpr RowFold kNoRowFold = {0, 0, 1, 1, 1};

RowFold RowFoldOf(const ConvCall& call);
// Folds the filter's rows into the channels if that at least halves the cube's work.
RowFold ChooseRowFold(const ConvCall& call);

// How the kernel gets x, and which kernel it is.
struct ConvMethod {
  bool depthwise;
  bool packs_x;
  RowFold fold = kNoRowFold;
};

// Of the best tiling, without packing. kNoFit if there is none.
double ConvCycles(const ConvCall& call, const ConvMethod& method, const Chip& chip);
// Whether Nd2Nz and Load3D can take a channels-last x as it lies.
bool CubeCanRead(const ConvCall& call);
// All of a tiling that the call and the method decide.
ConvTiling Untiled(const ConvCall& call, const ConvMethod& method);
inline int64_t PackedXBytes(const ConvTiling& conv) {
  return conv.counts[0] * conv.blocks * conv.images * conv.x.image;
}
// Where each output needs one pixel of x, joins the rows and images that follow each other.
ConvTiling Flattened(ConvTiling tiling);

// Whether packing can take these as they lie. `conv` is untiled, here and below.
bool CanPackX(const ConvCall& call, const RowFold& fold, const Chip& chip);
bool CanPackWeight(const TensorView& weight, const RowFold& fold, const ConvTiling& conv);
PackTiling PlanPack(const ConvCall& call, const RowFold& fold, const ConvTiling& conv,
                    bool packs_weight, const Chip& chip, const Turning& turning = {});
std::string Describe(const PackTiling& pack);

}  // namespace ascend_ops
