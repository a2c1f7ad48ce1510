// Copies of bursts: DataCopy and DataCopyPad.
#include "sim/include/ascendc/data_copy.h"

#include "sim/core/call.h"
#include "sim/math/convert.h"

namespace ascend_sim {
namespace {

constexpr int64_t kMostBursts = 4095;
constexpr int64_t kMostBurstBytes = 2097151;
constexpr int64_t kMostLoopField = (1 << 21) - 1;
constexpr int64_t kMostGmStride = (int64_t{1} << 40) - 1;

struct Route {
  Buffer from;
  Buffer to;
  pipe_t pipe;
  bool is_on_cube;
  uint32_t only_architecture = 0;
  int8_t peer = kOwnCore;  // whose buffer `to` is
};

constexpr Route kRoutes[] = {
    {Buffer::GM, Buffer::UB, PIPE_MTE2, false},
    {Buffer::UB, Buffer::GM, PIPE_MTE3, false},
    {Buffer::UB, Buffer::UB, PIPE_V, false},
    {Buffer::GM, Buffer::L1, PIPE_MTE2, true},
    {Buffer::L1, Buffer::BIAS, PIPE_MTE1, true},
    {Buffer::L1, Buffer::FIXBUF, PIPE_FIX, true},
    {Buffer::L1, Buffer::GM, PIPE_MTE3, true, 2201},
    {Buffer::UB, Buffer::L1, PIPE_MTE3, false, 3510, 0},
    {Buffer::L1, Buffer::UB, PIPE_MTE1, true, 3510, 0},
};

// Null if this core skips the copy.
const Route* FindRoute(Call& call, const TensorRef& dst, const TensorRef& src) {
  call.instruction.dtype = src.dtype;
  call.RequireSupport(src.dtype != DType::kOther, "the simulator lacks this element type");
  call.Require(dst.buffer != Buffer::MAX && src.buffer != Buffer::MAX,
               "a LocalTensor was never given a buffer");
  for (const Route& route : kRoutes) {
    if (route.from != src.buffer || route.to != dst.buffer) continue;
    if (route.only_architecture && route.only_architecture != call.arch.number) continue;
    if (!(route.is_on_cube ? call.RunsOnCube(route.pipe) : call.RunsOnVector(route.pipe)))
      return nullptr;
    call.RequirePlace({"dst", dst}, {dst.buffer});
    call.RequirePlace({"src", src}, {src.buffer});
    call.RequireSupport(route.peer == kOwnCore || call.core.execution->CoresPerBlock(false) == 2,
                        "the direct path between UB and L1 needs __mix__(1, 2)");
    return &route;
  }
  call.Fail(FindingKind::kUnsupported, "the simulated ", call.arch.name, " has no path from ",
            Name(src.buffer), " to ", Name(dst.buffer));
}

const Route* FindAlignedRoute(Call& call, const TensorRef& dst, const TensorRef& src) {
  const Route* route = FindRoute(call, dst, src);
  if (route && !route->is_on_cube) {
    call.RequireAlignment({"dst", dst}, BytesPerElement(dst.dtype));
    call.RequireAlignment({"src", src}, BytesPerElement(src.dtype));
  }
  if (route && route->to != Buffer::BIAS && dst.dtype != src.dtype)
    call.Fail(FindingKind::kUnsupported, "only a copy to the bias table changes the element type");
  return route;
}

// Null if this core skips the copy, or there is nothing to copy.
const Route* FindUnalignedRoute(Call& call, const TensorRef& dst, const TensorRef& src,
                                const UnalignedBursts& bursts) {
  const bool is_load = src.buffer == Buffer::GM;
  call.RequireBuffer(is_load ? Argument{"dst", dst} : Argument{"src", src},
                     Buffers{Buffer::UB} | Buffers{Buffer::L1}.If(is_load && call.Is3510()));
  const Route* route = FindRoute(call, dst, src);
  if (!route) return nullptr;
  if (bursts.is_compact) call.Require3510("PaddingMode::Compact");
  call.RequireRange("blockCount", bursts.count, 0, kMostBursts);
  call.RequireRange("blockLen", bursts.bytes, 0, kMostBurstBytes);
  call.Require(bursts.bytes % BytesPerElement(src.dtype) == 0, "blockLen is ", bursts.bytes,
               " B, which is not a whole number of ", Name(src.dtype));
  if (call.Is3510()) {
    call.RequireRange("srcStride", bursts.src_gap, is_load ? -bursts.bytes : 0,
                      is_load ? kMostGmStride : UINT16_MAX);
    call.RequireRange("dstStride", bursts.dst_gap, 0, is_load ? UINT16_MAX : kMostGmStride);
  }
  return bursts.count > 0 && bursts.bytes > 0 ? route : nullptr;
}

// Names a copy's operands, repeated as SetLoopModePara asks, and issues it. Then calls
// `move(to, from)` for each repetition.
template <typename Move>
void IssueCopy(Call& call, const Route& route, const TensorRef& dst, const TensorRef& src,
               Region written, Region read, Move move) {
  const bool is_store = route.to == Buffer::GM;
  const bool is_looped = !route.is_on_cube && (is_store || route.from == Buffer::GM);
  const auto [inner, outer] = is_looped ? call.core.registers.copy_loops[is_store] : CopyLoops{};
  if (inner.count == 0 || outer.count == 0) return;
  read.outer = {inner.count, inner.src_stride_bytes};
  written.outer = {inner.count, inner.dst_stride_bytes};
  Memory to, from;
  for (uint64_t i = 0; i < outer.count; ++i) {
    read.offset = i * outer.src_stride_bytes;
    written.offset = i * outer.dst_stride_bytes;
    from = call.Read({"src", src}, read);
    to = is_store ? call.WriteGlobal({"dst", dst}, written)
                  : call.Write({"dst", dst, route.peer}, written);
  }
  call.Require(inner.count == 1 || !written.OverlapsItself(),
               "loop1DstStride makes the copy's writes overlap");
  if (dst.buffer == src.buffer) {
    const Region &a = call.instruction.operands[0].region, &b = call.instruction.operands[1].region;
    const bool is_in_place = a.offset == b.offset && a.End() == b.End();
    if (const auto shared =
            is_in_place ? std::nullopt : FirstOverlap(SortedSpans({a}), SortedSpans({b}))) {
      call.Fail(FindingKind::kBadParameter, "dst and src overlap in part, at bytes ", *shared,
                " of UB");
    }
  }
  if (!call.Issue(InstructionKind::kCopy, route.pipe)) return;
  for (uint64_t i = 0; i < outer.count; ++i) {
    for (uint64_t j = 0; j < inner.count; ++j) {
      move(to + (i * outer.dst_stride_bytes + j * inner.dst_stride_bytes),
           from + (i * outer.src_stride_bytes + j * inner.src_stride_bytes));
    }
  }
}

void CopyBursts(Call& call, const Route& route, const TensorRef& dst, const TensorRef& src,
                uint64_t count, uint64_t bytes, uint64_t dst_pitch, uint64_t src_pitch) {
  if (count == 0 || bytes == 0) return;
  IssueCopy(call, route, dst, src, {0, bytes, {count, dst_pitch}}, {0, bytes, {count, src_pitch}},
            [&](Memory to, Memory from) {
              for (uint64_t i = 0; i < count; ++i) {
                if (route.to == Buffer::GM) {
                  call.Store(to + i * dst_pitch, from + i * src_pitch, bytes);
                } else {
                  CopyBytes(to + i * dst_pitch, from + i * src_pitch, bytes);
                }
              }
            });
}

// What blockLen counts.
uint64_t UnitBytes(const Call& call, const Route& route) {
  if (route.to == Buffer::FIXBUF) return call.Is3510() ? 2 * kBlockBytes : 4 * kBlockBytes;
  return route.to == Buffer::BIAS && !call.Is3510() ? 2 * kBlockBytes : kBlockBytes;
}

void CopyBias(Call& call, const Route& route, const TensorRef& dst, const TensorRef& src,
              uint64_t bytes) {
  call.RequireDType(dst.dtype, {DType::kFloat, DType::kInt32});
  if (src.dtype == dst.dtype) {
    call.Require(bytes % (2 * kBlockBytes) == 0, "the bias is ", bytes,
                 " B, and the bias table takes only multiples of 64 B");
    return CopyBursts(call, route, dst, src, 1, bytes, 0, 0);
  }
  call.RequireDType(dst.dtype, {DType::kFloat});
  call.RequireDType(src.dtype, DTypes{DType::kHalf} | DTypes{DType::kBFloat16}.If(call.Is3510()));
  if (bytes == 0) return;
  IssueCopy(call, route, dst, src, {0, 2 * bytes}, {0, bytes}, [&](Memory to, Memory from) {
    Widen(src.dtype, from.data, reinterpret_cast<float*>(to.data), bytes / 2);
    for (uint64_t i = 0; to.shadow && i < bytes; i += 2)
      SetShadow(to + 2 * i, from.shadow[i] & from.shadow[i + 1], sizeof(float));
  });
}

}  // namespace

void CopyElements(const TensorRef& dst, const TensorRef& src, uint32_t count, Site site) {
  if (IsForwarded(dst, src, site, [=](const TensorRef& to) { CopyElements(to, src, count, site); }))
    return;
  Call call("DataCopy", site);
  const Route* route = FindAlignedRoute(call, dst, src);
  if (!route) return;
  const uint64_t unit = UnitBytes(call, *route), bytes = count * BytesPerElement(src.dtype);
  if (bytes % unit != 0) {
    const std::string message =
        Text("count is ", count, ", or ", bytes,
             " B, and the chip rounds that down to a multiple of ", unit, " B. Use DataCopyPad");
    if (call.settings.strict) call.Fail(FindingKind::kMisaligned, message);
    call.Warn(FindingKind::kMisaligned, message);
  }
  call.Require(!call.settings.strict || route->to != Buffer::BIAS || !call.Is3510(),
               "CANN 9.0 moves only half of this count to the bias table. Give DataCopyParams");
  if (route->to == Buffer::BIAS) return CopyBias(call, *route, dst, src, bytes / unit * unit);
  CopyBursts(call, *route, dst, src, 1, bytes / unit * unit, 0, 0);
}

void CopyBlocks(const TensorRef& dst, const TensorRef& src, const AscendC::DataCopyParams& params,
                Site site) {
  if (IsForwarded(dst, src, site, [=](const TensorRef& to) { CopyBlocks(to, src, params, site); }))
    return;
  Call call("DataCopy", site);
  const Route* route = FindAlignedRoute(call, dst, src);
  if (!route) return;
  call.RequireRange("blockCount", params.blockCount, 0, kMostBursts);
  call.RequireSupport(route->to != Buffer::FIXBUF || params.blockCount <= 1,
                      "the simulator copies one burst at a time to the Fixpipe buffer");
  const uint64_t bytes = params.blockLen * UnitBytes(call, *route);
  if (route->to != Buffer::BIAS) {
    return CopyBursts(call, *route, dst, src, params.blockCount, bytes,
                      bytes + params.dstGap * kBlockBytes, bytes + params.srcGap * kBlockBytes);
  }
  call.RequireSupport(params.blockCount <= 1,
                      "the simulator copies one burst at a time to the bias table");
  CopyBias(call, *route, dst, src, params.blockCount * bytes);
}

void CopyInPadded(const TensorRef& dst, const TensorRef& src, const UnalignedBursts& bursts,
                  const AscendC::DataCopyPadParams& padding, Site site) {
  Call call("DataCopyPad", site);
  const Route* route = FindUnalignedRoute(call, dst, src, bursts);
  if (!route) return;
  const uint64_t elem_bytes = BytesPerElement(dst.dtype);
  const uint64_t left = bursts.is_compact ? 0 : padding.leftPadding * elem_bytes;
  const uint64_t right = bursts.is_compact ? 0 : padding.rightPadding * elem_bytes;
  call.RequireRange("leftPadding", left / elem_bytes, 0, kBlockBytes / elem_bytes);
  call.RequireRange("rightPadding", right / elem_bytes, 0, kBlockBytes / elem_bytes);
  call.Require(elem_bytes < 8 || padding.paddingValue == 0,
               "paddingValue must be 0 for 8-byte types");
  std::optional<uint64_t>& value = call.core.registers.copy_padding;
  if (padding.isPad) value = padding.paddingValue;
  const bool asks_for_padding = left + right > 0 || (call.Is3510() && padding.isPad);

  // A row is what gets padded: each burst, or in compact mode all of them together.
  const uint64_t bytes = bursts.bytes, per_row = bursts.is_compact ? bursts.count : 1;
  const uint64_t end = left + per_row * bytes, padded = RoundUp(end + right, kBlockBytes);
  const Repetition src_bursts{static_cast<uint64_t>(bursts.count), bytes + bursts.src_gap};
  const Repetition rows{bursts.count / per_row, padded + bursts.dst_gap * kBlockBytes};
  const auto move = [&](Memory to, Memory from) {
    for (uint64_t i = 0; i < rows.count; ++i) {
      const Memory row = to + i * rows.stride_bytes;
      for (uint64_t j = 0; j < per_row; ++j)
        CopyBytes(row + (left + j * bytes), from + (i + j) * src_bursts.stride_bytes, bytes);
      for (const Span gap : {Span{0, left}, Span{end, padded}}) {
        if (gap.begin == gap.end) continue;
        if (asks_for_padding && value) {
          FillElements(row + gap.begin, *value, elem_bytes, gap.end - gap.begin);
        } else if (asks_for_padding || call.settings.strict || route->is_on_cube) {
          FillJunk(row + gap.begin, gap.end - gap.begin);
        } else {
          // With no padding asked for, the chip repeats the burst's first element.
          for (uint64_t at = gap.begin; at < gap.end; at += elem_bytes)
            CopyBytes(row + at, row, elem_bytes);
        }
      }
    }
  };
  IssueCopy(call, *route, dst, src, {0, padded, rows}, {0, bytes, src_bursts}, move);
}

void CopyOutUnaligned(const TensorRef& dst, const TensorRef& src, const UnalignedBursts& bursts,
                      Site site) {
  Call call("DataCopyPad", site);
  const Route* route = FindUnalignedRoute(call, dst, src, bursts);
  if (!route) return;
  const uint64_t bytes = bursts.bytes;
  CopyBursts(
      call, *route, dst, src, bursts.count, bytes, bytes + bursts.dst_gap,
      bursts.is_compact ? bytes : RoundUp(bytes, kBlockBytes) + bursts.src_gap * kBlockBytes);
}

void SetCopyPadding(uint64_t bits, Site site) {
  SetRegisters("SetPadValue", site).copy_padding = bits;
}

}  // namespace ascend_sim

void AscendC::SetLoopModePara(const LoopModeParams& params, DataCopyMVType type,
                              ascend_sim::Site site) {
  using namespace ascend_sim;
  Call call("SetLoopModePara", site);
  call.Require3510("loop mode");
  const bool is_store = type == DataCopyMVType::UB_TO_OUT;
  const CopyLoops loops = {{params.loop1Size, params.loop1SrcStride, params.loop1DstStride},
                           {params.loop2Size, params.loop2SrcStride, params.loop2DstStride}};
  for (const CopyLoop& loop : {loops.inner, loops.outer}) {
    const uint64_t ub_stride = is_store ? loop.src_stride_bytes : loop.dst_stride_bytes;
    const uint64_t gm_stride = is_store ? loop.dst_stride_bytes : loop.src_stride_bytes;
    call.RequireRange("a loop's size", loop.count, 0, kMostLoopField);
    call.RequireRange("a loop's stride in GM", gm_stride, 0, kMostGmStride);
    call.RequireRange("a loop's stride in UB", ub_stride, 0, kMostLoopField);
    call.Require(ub_stride % kBlockBytes == 0, "a loop's stride in UB is ", ub_stride,
                 ", not a multiple of 32 B");
    call.Require(loop.count < 2 || loop.dst_stride_bytes > 0,
                 "a loop's stride in dst is 0, so its writes overlap");
  }
  call.core.registers.copy_loops[is_store] = loops;
  call.Issue(InstructionKind::kSetRegister, PIPE_S);
}
