// Fixpipe from L0C, where each row of 16 columns is 64 B, to GM, L1 or the vector cores' UB.
#include <algorithm>
#include <utility>

#include "sim/api/unit_flags.h"
#include "sim/include/ascendc/fixpipe.h"
#include "sim/math/arithmetic.h"
#include "sim/math/convert.h"
#include "sim/math/quantise.h"

namespace ascend_sim {
namespace {

using AscendC::CO2Layout;

constexpr uint64_t kColumns = 16;
constexpr uint64_t kSrcElemBytes = 4;
constexpr uint64_t kSrcRowBytes = kColumns * kSrcElemBytes;

enum Split { kWhole, kByRows, kByColumns };  // as dualDstCtl counts

bool IsScaled(QuantMode_t mode) { return mode > F322BF16; }
bool HasScaleVector(QuantMode_t mode) {
  return mode == VDEQF16 || mode == VQF322B8_PRE || mode == VREQ8;
}

void CheckTypes(Call& call, const TensorRef& dst, const TensorRef& src, QuantMode_t mode) {
  call.RequireDType(src.dtype, {DType::kInt32, DType::kFloat});
  call.RequireSupport(mode <= VREQ8, "the simulator lacks dav-3510's further quantisations");
  const bool is_dequantised = mode == DEQF16 || mode == VDEQF16;
  const DTypes results = mode == NoQuant                     ? DTypes{src.dtype}
                         : mode == F322F16 || is_dequantised ? DTypes{DType::kHalf}
                         : mode == F322BF16                  ? DTypes{DType::kBFloat16}
                                                             : kByteTypes;
  const bool takes_integers = is_dequantised || mode == REQ8 || mode == VREQ8;
  call.Require(
      results.Has(dst.dtype) && (mode == NoQuant || takes_integers == (src.dtype == DType::kInt32)),
      "quantPre does not turn ", Name(src.dtype), " into ", Name(dst.dtype),
      ". From float, half needs F322F16, and bfloat16_t F322BF16");
}

void CheckDestination(Call& call, const TensorRef& dst, const FixpipeCall& params) {
  const CO2Layout layout = params.config.format;
  if (dst.buffer == Buffer::UB) call.Require3510("path from L0C to UB");
  call.RequirePlace({"dst", dst}, {Buffer::GM, Buffer::L1, Buffer::UB});
  if (layout != CO2Layout::ROW_MAJOR) call.RequireAlignment({"dst", dst}, kBlockBytes);
  if (dst.buffer == Buffer::GM) return;
  const uint64_t elem_bytes = BytesPerElement(dst.dtype);
  if (layout != CO2Layout::NZ || elem_bytes == kSrcElemBytes)
    call.Require3510("Fixpipe to L1 other than of 16-bit Nz");
  call.Require(!params.is_3510_form || params.config.isToUB == (dst.buffer == Buffer::UB),
               "dst is in ", Name(dst.buffer), ", so the FixpipeConfig's isToUB must be ",
               params.config.isToUB ? "false" : "true");
  if (layout == CO2Layout::NZ) return;
  const bool is_nd = layout == CO2Layout::ROW_MAJOR;
  const uint64_t line_bytes = (is_nd ? params.nSize : params.mSize) * elem_bytes;
  if (line_bytes % kBlockBytes != 0) {
    call.Fail(FindingKind::kMisaligned, is_nd ? "nSize" : "mSize", " makes lines of ", line_bytes,
              " B, and ", Name(dst.buffer), " takes only multiples of 32 B");
  }
}

void CheckShape(Call& call, const TensorRef& dst, const FixpipeCall& params) {
  const CO2Layout layout = params.config.format;
  call.RequireRange("nSize", params.nSize, 0, 4095);
  call.RequireRange("dstStride", params.dstStride, 1, UINT32_MAX);
  call.Require(!params.isChannelSplit || (layout == CO2Layout::NZ && dst.buffer == Buffer::GM &&
                                          dst.dtype == DType::kFloat && params.unitFlag == 0),
               "isChannelSplit needs float Nz output in GM, and no unitFlag");
  if (layout == CO2Layout::NZ) {
    const uint64_t multiple = params.isChannelSplit ? kColumns / 2 : kColumns;
    call.Require(params.nSize % multiple == 0, "nSize is ", params.nSize, ", not a multiple of ",
                 multiple);
  } else if (layout == CO2Layout::COLUMN_MAJOR) {
    call.Require3510("NZ2DN");
    call.RequireRange("mSize", params.mSize, 0, INT16_MAX);
    call.RequireRange("srcNzC0Stride", params.matrices.srcNzC0Stride, 1,
                      params.unitFlag ? 1 : UINT16_MAX);
  } else if (!call.Is3510()) {
    call.RequireRange("mSize", params.mSize, 0, 8192);
    if (params.matrices.dnNum > 1)
      call.RequireRange("srcNdStride", params.matrices.srcNzMatrixStride, 0, 512);
  }
}

Split CheckSplit(Call& call, const TensorRef& dst, const FixpipeCall& params) {
  if (dst.buffer != Buffer::UB || params.dual_destination == kWhole) return kWhole;
  call.RequireRange("dualDstCtl", params.dual_destination, kByRows, kByColumns);
  call.Require(params.config.format != CO2Layout::COLUMN_MAJOR && params.quantPre == NoQuant &&
                   !params.reluEn,
               "dualDstCtl allows no NZ2DN, quantPre or reluEn. Use subBlockId, once for each AIV");
  if (params.dual_destination == kByRows) {
    call.Require(params.mSize % 2 == 0, "mSize is ", params.mSize, ", which dualDstCtl 1 halves");
    return kByRows;
  }
  call.Require(params.nSize % (2 * kColumns) == 0, "nSize is ", params.nSize,
               ", and dualDstCtl 2 needs a multiple of 32");
  return kByColumns;
}

// Applies the ReLU and the cast to `count` elements.
void Finish(Call& call, DType to_dtype, DType from_dtype, bool rectifies, Memory to, Memory from,
            uint64_t count) {
  const bool saturates = call.core.registers.saturates;
  const uint8_t* values = from.data;
  if (rectifies) {
    uint8_t* rectified = call.Scratch(1, count * kSrcElemBytes).data;
    if (from_dtype == DType::kFloat) {
      const auto* floats = reinterpret_cast<const float*>(values);
      ApplyToFloats(VectorOp::kRelu, floats, floats, reinterpret_cast<float*>(rectified), count);
    } else {
      ApplyToIntegers(VectorOp::kRelu, from_dtype, values, values, rectified, count);
    }
    values = rectified;
  }
  if (from_dtype == DType::kFloat) {
    Narrow(to_dtype, reinterpret_cast<const float*>(values), to.data, count, saturates);
  } else {
    std::memcpy(to.data, values, count * kSrcElemBytes);
  }
  if (!to.shadow) return;
  // Mmad initialises an element wholly or not at all.
  if (BytesPerElement(to_dtype) == kSrcElemBytes) {
    std::memcpy(to.shadow, from.shadow, count * kSrcElemBytes);
  } else {
    std::copy_n(reinterpret_cast<const uint32_t*>(from.shadow), count,
                reinterpret_cast<uint16_t*>(to.shadow));
  }
}

// Does the same through each column's scale, for `count` elements in rows of 16.
void FinishScaled(Call& call, DType to_dtype, DType from_dtype, bool rectifies, Memory to,
                  Memory from, uint64_t count, const uint64_t* scales) {
  const uint64_t elem_bytes = BytesPerElement(to_dtype);
  const Quantiser quantiser{to_dtype, from_dtype, rectifies, call.core.registers.saturates,
                            !call.Is3510()};
  for (uint64_t i = 0; i < count; ++i) {
    quantiser.Apply(scales[i % kColumns], from.data + i * kSrcElemBytes, to.data + i * elem_bytes);
    if (to.shadow) SetShadow(to + i * elem_bytes, from.shadow[i * kSrcElemBytes], elem_bytes);
  }
}

// Where the elements lie that one destination gets. They move in strips of 16 columns, or of 8
// when channels are split. Pitches are in bytes.
struct Transfer {
  Transfer(const Call& call, const FixpipeCall& params, Split split, uint64_t elem_bytes)
      : layout(params.config.format),
        elem_bytes(elem_bytes),
        m(params.mSize >> (split == kByRows)),
        n(params.nSize >> (split == kByColumns)),
        strip(params.isChannelSplit ? kColumns / 2 : kColumns),
        src_row_pitch(kSrcRowBytes *
                      (layout == CO2Layout::COLUMN_MAJOR ? params.matrices.srcNzC0Stride : 1)),
        src_strips{CeilDiv(n, kColumns), params.srcStride * kSrcRowBytes},
        // dav-3510 changed two units, and its headers pass FixpipeParamsV220 on unconverted.
        dst_pitch(params.dstStride *
                  (layout == CO2Layout::NZ && !call.Is3510() ? kBlockBytes : elem_bytes)),
        src_matrices{
            layout == CO2Layout::NZ ? 1u : params.matrices.dnNum,
            params.matrices.srcNzMatrixStride * kSrcRowBytes * (call.Is3510() ? 1 : kFractalRows)},
        dst_matrices{src_matrices.count, params.matrices.dstDnMatrixStride * elem_bytes} {}

  // Nz bytes lie in strips of 32 columns, and a last 16 in a strip of their own.
  bool MergesStrips() const { return layout == CO2Layout::NZ && elem_bytes == 1; }
  Region LastStrip() const { return {n / (2 * strip) * dst_pitch, m * (n % (2 * strip))}; }

  Region Written() const {
    if (MergesStrips() && n > strip) return {0, m * 2 * strip, {n / (2 * strip), dst_pitch}};
    if (layout == CO2Layout::NZ) return {0, m * strip * elem_bytes, {n / strip, dst_pitch}};
    const bool is_nd = layout == CO2Layout::ROW_MAJOR;
    return {0, (is_nd ? n : m) * elem_bytes, {is_nd ? m : n, dst_pitch}, dst_matrices};
  }
  uint64_t SpannedRows() const { return (m - 1) * (src_row_pitch / kSrcRowBytes) + 1; }

  CO2Layout layout;
  uint64_t elem_bytes, m, n, strip, src_row_pitch;
  Repetition src_strips;
  uint64_t dst_pitch;
  Repetition src_matrices, dst_matrices;
};

void Move(Call& call, const Transfer& transfer, const TensorRef& dst, const TensorRef& src,
          const FixpipeCall& params, Memory scales, Memory to, Memory from) {
  const auto [layout, elem_bytes, m, n, strip, src_row_pitch, src_strips, dst_pitch, src_matrices,
              dst_matrices] = transfer;
  const auto store = [&](Memory a, Memory b, uint64_t bytes) {
    dst.buffer == Buffer::GM ? call.Store(a, b, bytes) : CopyBytes(a, b, bytes);
  };
  const uint64_t count = transfer.SpannedRows() * kColumns;
  const uint64_t row_pitch = src_row_pitch / kSrcElemBytes * elem_bytes;
  const Memory finished = call.Scratch(0, count * elem_bytes),
               line = call.Scratch(2, m * elem_bytes);
  for (uint64_t matrix = 0; matrix < src_matrices.count; ++matrix) {
    const Memory out = to + matrix * dst_matrices.stride_bytes;
    for (uint64_t column = 0; column < n; column += strip) {
      const Memory sums =
          from + (matrix * src_matrices.stride_bytes + column / kColumns * src_strips.stride_bytes);
      if (IsScaled(params.quantPre)) {
        uint64_t own[kColumns];
        std::fill_n(own, kColumns, params.deqScalar);
        const uint64_t first = column * sizeof *own,
                       used = std::min(strip, n - column) * sizeof *own;
        if (scales.data) std::memcpy(own, scales.data + first, used);
        FinishScaled(call, dst.dtype, src.dtype, params.reluEn, finished, sums, count, own);
        for (uint64_t i = 0; scales.shadow && i < count; ++i) {
          const uint64_t at = i % kColumns * sizeof *own;
          if (at < used && !AllInitialized(scales.shadow + first + at, sizeof *own))
            SetShadow(finished + i * elem_bytes, kNeverWritten, elem_bytes);
        }
      } else {
        Finish(call, dst.dtype, src.dtype, params.reluEn, finished, sums, count);
      }
      const uint64_t bytes = std::min(strip, n - column) * elem_bytes;
      if (layout == CO2Layout::COLUMN_MAJOR) {
        for (uint64_t at = 0; at < bytes; at += elem_bytes) {
          for (uint64_t row = 0; row < m; ++row)
            CopyBytes(line + row * elem_bytes, finished + (row * row_pitch + at), elem_bytes);
          store(out + (column + at / elem_bytes) * dst_pitch, line, m * elem_bytes);
        }
      } else if (transfer.MergesStrips()) {
        const uint64_t pair = column / (2 * strip),
                       width = std::min(2 * strip, n - pair * 2 * strip);
        for (uint64_t row = 0; row < m; ++row) {
          store(out + (pair * dst_pitch + row * width + column % (2 * strip)),
                finished + row * row_pitch, bytes);
        }
      } else if (layout == CO2Layout::NZ && strip == kColumns) {
        store(out + column / strip * dst_pitch, finished, m * bytes);
      } else {
        const bool is_nz = layout == CO2Layout::NZ;
        const Memory first = out + (is_nz ? column / strip * dst_pitch : column * elem_bytes);
        for (uint64_t row = 0; row < m; ++row) {
          store(first + row * (is_nz ? bytes : dst_pitch),
                finished + (row * row_pitch + column % kColumns * elem_bytes), bytes);
        }
      }
    }
  }
}

}  // namespace

void ConfigureFixpipe(const TensorRef& scales, bool clears_unit_flags, Site site) {
  Call call("SetFixPipeConfig", site);
  if (scales.buffer == Buffer::FIXBUF) call.core.registers.fixpipe_scales = scales;
  if (clears_unit_flags) call.core.unit_flags.clear();
  call.Issue(InstructionKind::kSetRegister, PIPE_S);
}

void CopyOutProduct(const TensorRef& dst, const TensorRef& src,
                    const AscendC::DataCopyCO12DstParams& given, Site site) {
  FixpipeCall params{{given.nSize, given.mSize, given.srcStride, given.dstStride,
                      given.reluPre == 1, given.quantPre, 0, given.unitFlag, given.channelSplit},
                     {given.nz2ndEn ? CO2Layout::ROW_MAJOR : CO2Layout::NZ}};
  params.name = "DataCopy";
  {
    Call call(params.name, site);
    if (!call.RunsOnCube(PIPE_FIX)) return;
    const Registers& registers = call.core.registers;
    call.RequireRange("reluPre", given.reluPre, 0, 1);
    call.RequireSupport(given.nz2ndEn || !call.Is3510(),
                        "the simulator lacks this call's Nz output on dav-3510. Use Fixpipe");
    if (given.nz2ndEn) {
      call.Require(registers.fixpipe_matrices.has_value(), "SetFixpipeNz2ndFlag must come first");
      const auto [count, src_stride, dst_stride] = *registers.fixpipe_matrices;
      params.matrices = AscendC::Nz2DnParams(count, src_stride, dst_stride, 0);
    }
    if (HasScaleVector(given.quantPre)) {
      call.Require(registers.fixpipe_scales.has_value(),
                   "SetFixPipeConfig must first name a tensor in C2PIPE2GM");
      params.scales = &*registers.fixpipe_scales;
    } else if (IsScaled(given.quantPre)) {
      call.Require(registers.fixpipe_scale.has_value(), "SetFixpipePreQuantFlag must come first");
      params.deqScalar = *registers.fixpipe_scale;
    }
  }
  CopyOutProduct(dst, src, params, site);
}

void CopyOutProduct(const TensorRef& tensor, const TensorRef& src, const FixpipeCall& params,
                    Site site) {
  Call call(params.name, site);
  if (!call.RunsOnCube(PIPE_FIX)) return;
  TensorRef dst = tensor;
  // On dav-3510 only the newer form passes the L2 hint on.
  if (call.Is3510() && !params.is_3510_form) dst.bypasses_l2 = false;
  call.RequirePlace({"src", src}, {Buffer::L0C});
  CheckTypes(call, dst, src, params.quantPre);
  CheckDestination(call, dst, params);
  if (params.is_3510_form) call.Require3510("Fixpipe with FixpipeParamsArch3510");
  CheckShape(call, dst, params);
  const Split split = CheckSplit(call, dst, params);
  if (params.mSize == 0 || params.nSize == 0 || params.matrices.dnNum == 0) return;

  const Transfer whole(call, params, kWhole, BytesPerElement(dst.dtype));
  const Transfer part(call, params, split, whole.elem_bytes);
  call.instruction.cube.m = whole.m * whole.src_matrices.count;
  call.instruction.cube.n = whole.n;
  const uint64_t rows = whole.SpannedRows();
  const Memory from =
      call.Read({"src", src}, {0, rows * kSrcRowBytes, whole.src_strips, whole.src_matrices});
  Memory scales;
  if (HasScaleVector(params.quantPre)) {
    call.Require(params.scales, "this quantPre needs a tensor of scales");
    call.RequirePlace({"the scales", *params.scales}, {Buffer::L1, Buffer::FIXBUF});
    scales = call.Read({"the scales", *params.scales}, {0, whole.n * sizeof(uint64_t)});
  }
  const Region written = part.Written();
  Memory to[2];
  if (dst.buffer != Buffer::GM && (written.inner.stride_bytes % kBlockBytes != 0 ||
                                   written.outer.stride_bytes % kBlockBytes != 0)) {
    call.Fail(FindingKind::kMisaligned, "dstStride and dstNdStride must keep the lines in ",
              Name(dst.buffer), " at multiples of 32 B");
  }
  if (dst.buffer == Buffer::GM) {
    to[0] = call.WriteGlobal({"dst", dst}, written);
  } else if (split == kWhole) {
    const int8_t peer = dst.buffer == Buffer::UB ? params.sub_block : kOwnCore;
    to[0] = call.Write({"dst", dst, peer}, written);
  } else {
    for (const int8_t peer : {0, 1}) to[peer] = call.Write({"dst", dst, peer}, written);
  }
  if (part.MergesStrips() && part.n > kColumns && part.LastStrip().bytes > 0) {
    const Argument same{"dst", dst, dst.buffer == Buffer::UB ? int8_t{params.sub_block} : kOwnCore};
    dst.buffer == Buffer::GM ? call.WriteGlobal(same, part.LastStrip())
                             : call.Write(same, part.LastStrip());
  }
  call.Require(!written.OverlapsItself(), "dstStride makes the writes overlap. It counts ",
               whole.layout == CO2Layout::NZ && !call.Is3510() ? "blocks of 32 B" : "elements");
  UseUnitFlags(call, false, params.unitFlag,
               {src.address, RoundUp(rows, kFractalRows) * kSrcRowBytes, whole.src_strips,
                whole.src_matrices});
  if (!call.Issue(InstructionKind::kFixpipe, PIPE_FIX)) return;

  if (scales.data) {  // They go to the Fixpipe buffer first, so the result may overwrite them.
    const Memory buffered = call.Scratch(3, whole.n * sizeof(uint64_t));
    CopyBytes(buffered, std::exchange(scales, buffered), whole.n * sizeof(uint64_t));
  }
  Move(call, part, dst, src, params, scales, to[0], from);
  if (split == kWhole) return;
  const uint64_t second_half = split == kByRows
                                   ? part.m * kSrcRowBytes
                                   : part.src_strips.count * part.src_strips.stride_bytes;
  Move(call, part, dst, src, params, scales, to[1], from + second_half);
}

}  // namespace ascend_sim

void AscendC::SetFixpipeNz2ndFlag(uint16_t ndNum, uint16_t srcNdStride, uint32_t dstNdStride,
                                  ascend_sim::Site site) {
  ascend_sim::Call call("SetFixpipeNz2ndFlag", site);
  call.RequireRange("ndNum", ndNum, 1, UINT16_MAX);
  call.RequireRange("dstNdStride", dstNdStride, 0, call.Is3510() ? UINT32_MAX : UINT16_MAX);
  call.core.registers.fixpipe_matrices = {ndNum, srcNdStride, dstNdStride};
  call.Issue(ascend_sim::InstructionKind::kSetRegister, PIPE_S);
}

void AscendC::SetFixpipePreQuantFlag(uint64_t config, ascend_sim::Site site) {
  ascend_sim::SetRegisters("SetFixpipePreQuantFlag", site).fixpipe_scale = config;
}
