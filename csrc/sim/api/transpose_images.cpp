// Transpose with TransposeParamsExt. The vendor builds it from many instructions; here it is one.
#include "sim/core/call.h"
#include "sim/include/ascendc/rearrange.h"

namespace ascend_sim {

void TransposeImages(const TensorRef& dst, const TensorRef& src, const TensorRef& work,
                     const AscendC::TransposeParamsExt& params, Site site) {
  using Type = AscendC::TransposeType;
  constexpr int64_t kMostExtent = 4095;
  if (params.transposeType == Type::TRANSPOSE_TYPE_NONE) return;
  if (params.transposeType == Type::TRANSPOSE_ND2ND_B16) return TransposeSquare(dst, src, site);
  Call call("Transpose", site);
  if (!call.RunsOnVector()) return;
  call.RequireDType(src.dtype, {DType::kInt8, DType::kUInt8, DType::kInt16, DType::kUInt16,
                                DType::kHalf, call.Is3510() ? DType::kBFloat16 : DType::kHalf,
                                DType::kInt32, DType::kUInt32, DType::kFloat});
  call.RequirePlace({"dst", dst}, {Buffer::UB});
  call.RequirePlace({"src", src}, {Buffer::UB});
  call.RequirePlace({"sharedTmpBuffer", work}, {Buffer::UB});
  const uint64_t elem_bytes = BytesPerElement(src.dtype), channels = params.cSize;
  const uint64_t pixels = uint64_t{params.hSize} * params.wSize;
  call.RequireRange("cSize", channels, 0, kMostExtent);
  call.RequireRange("hSize * wSize", pixels, 0, kMostExtent);
  call.Require(pixels * elem_bytes % kBlockBytes == 0, "hSize * wSize is ", pixels,
               " elements, which is not a multiple of 32 B");
  const uint64_t elems = params.nSize * channels * pixels, bytes = elems * elem_bytes;
  if (elems == 0) return;
  call.Require(dst.address + bytes <= src.address || src.address + bytes <= dst.address,
               "dst and src overlap");

  const bool to_nhwc = params.transposeType == Type::TRANSPOSE_NCHW2NHWC;
  const uint64_t patch_bytes = (elem_bytes == 1 ? 2 : 1) * kFractalBytes;
  const uint64_t work_bytes = (to_nhwc ? channels + 2 : 2 * channels + 1) * patch_bytes;
  const Memory to = call.Write({"dst", dst}, {0, bytes}),
               from = call.Read({"src", src}, {0, bytes});
  const Memory spoiled = call.Write({"sharedTmpBuffer", work}, {0, work_bytes});
  call.instruction.vector.repeats = CeilDiv(bytes, 8 * kBlockBytes);
  call.instruction.vector.elems = elems;
  if (!call.Issue(InstructionKind::kElementwise, PIPE_V)) return;

  FillJunk(spoiled, work_bytes);
  const uint64_t rows = to_nhwc ? channels : pixels, cols = to_nhwc ? pixels : channels;
  for (uint64_t i = 0; i < elems; ++i) {
    const uint64_t within = i % (rows * cols);
    const uint64_t place = i - within + within % cols * rows + within / cols;
    CopyBytes(to + place * elem_bytes, from + i * elem_bytes, elem_bytes);
  }
}

}  // namespace ascend_sim
