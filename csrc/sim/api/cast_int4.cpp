// Cast between half and int4b_t, two of which share a byte with the first in its low bits.
#include <algorithm>

#include "sim/api/vector_operand.h"
#include "sim/math/convert.h"

namespace ascend_sim {

void CastInt4(const ElementwiseCall& op, Lanes lanes, Site site) {
  Call call(op.name, site);
  if (!call.RunsOnVector()) return;
  const bool packs = op.dst->dtype != DType::kHalf;
  const Argument wide{packs ? "src" : "dst", packs ? *op.src0 : *op.dst};
  TensorRef bytes = packs ? *op.dst : *op.src0;
  bytes.dtype = DType::kUInt8;
  const Argument packed{packs ? "dst" : "src", bytes};
  call.RequireDType(wide.tensor.dtype, {DType::kHalf});
  call.RequirePlace(wide, {Buffer::UB});
  call.RequirePlace(packed, {Buffer::UB});
  call.Require(packs ? op.rounding < AscendC::RoundMode::CAST_ODD
                     : op.rounding == AscendC::RoundMode::CAST_NONE,
               "this roundMode does not apply to int4b_t");
  if (lanes.is_count_form) (packs ? lanes.dst : lanes.src0).repeat /= 4;

  std::vector<std::pair<VectorOperand, VectorOperand>> operands;
  const std::vector<Pass> passes = ResolvePasses(call, lanes, sizeof(half));
  for (const Pass& pass : passes) {
    Pass pairs = pass;
    for (Span& run : pairs.lanes) {
      call.Require(run.begin % 2 == 0 && run.end % 2 == 0,
                   "int4b_t comes in pairs, so the count or the mask must be even");
      run = {run.begin / 2, run.end / 2};
    }
    operands.emplace_back(
        VectorOperand(call, packs ? packed : wide, 0, packs ? pairs : pass, lanes.dst),
        VectorOperand(call, packs ? wide : packed, 1, packs ? pass : pairs, lanes.src0));
    const auto& [dst, src] = operands.back();
    if (dst.Crosses(src)) dst.CheckOverlap(call, src, false, true);
  }
  if (passes.empty() || !call.Issue(InstructionKind::kElementwise, PIPE_V)) return;

  const Memory out = call.Scratch(1, kRepeatBytes);
  for (size_t i = 0; i < passes.size(); ++i) {
    for (uint64_t repeat = 0; repeat < passes[i].repeats; ++repeat) {
      const Memory in = operands[i].second.Load(repeat, 1, call.Scratch(0, kRepeatBytes));
      for (uint64_t pair = 0; pair < passes[i].LanesPerRepeat() / 2; ++pair) {
        const uint64_t in_bytes = packs ? 4 : 1, out_bytes = packs ? 1 : 4;
        const Memory from = in + pair * in_bytes, to = out + pair * out_bytes;
        int8_t values[2];
        if (packs) {
          Convert(DType::kInt8, DType::kHalf, op.rounding, from.data, values, 2, false);
          *to.data =
              (std::clamp<int>(values[0], -8, 7) & 15) | std::clamp<int>(values[1], -8, 7) * 16;
        } else {
          values[0] = static_cast<int8_t>(*from.data << 4) >> 4;
          values[1] = static_cast<int8_t>(*from.data) >> 4;
          Convert(DType::kHalf, DType::kInt8, op.rounding, values, to.data, 2, false);
        }
        const bool is_known = !from.shadow || AllInitialized(from.shadow, in_bytes);
        SetShadow(to, is_known ? kInitialized : kNeverWritten, out_bytes);
      }
      operands[i].first.Store(repeat, 1, out);
    }
  }
}

}  // namespace ascend_sim
