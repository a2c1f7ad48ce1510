// GatherMask: packs the lanes whose bit is set.
#include "sim/api/vector_operand.h"
#include "sim/include/ascendc/rearrange.h"

namespace ascend_sim {

uint64_t GatherByBits(const TensorRef& dst, const TensorRef& src, const TensorRef* bits,
                      uint8_t pattern, bool counts, uint32_t count,
                      const AscendC::GatherMaskParams& params, Site site) {
  static constexpr uint8_t kPatterns[] = {0, 0x55, 0xAA, 0x11, 0x22, 0x44, 0x88, 0xFF};
  Call call("GatherMask", site);
  if (!call.RunsOnVector()) return 0;
  call.RequireDType(dst.dtype, k16And32BitTypes);
  call.RequirePlace({"dst", dst}, {Buffer::UB});
  call.RequirePlace({"src0", src}, {Buffer::UB});
  const uint64_t elem_bytes = BytesPerElement(dst.dtype), per_block = kBlockBytes / elem_bytes;
  if (bits) {
    call.RequirePlace({"src1Pattern", *bits}, {Buffer::UB});
    call.RequireSupport(bits->dtype == (elem_bytes == 2 ? DType::kUInt16 : DType::kUInt32),
                        "src1Pattern must hold unsigned integers as wide as src0's elements");
  } else {
    call.RequireRange("src1Pattern", pattern, 1, 7);
  }
  Registers& registers = call.core.registers;
  if (counts && !call.Is3510()) registers.mask = {count, 0};
  registers.mask_counts = false;
  const uint64_t repeats = params.repeatTimes, lanes = counts ? count : kRepeatBytes / elem_bytes;
  if (repeats == 0 || lanes == 0) return SkipEmptyCall(call), 0;

  const uint64_t block_pitch = params.src0BlockStride * kBlockBytes;
  const Repetition rows{repeats, params.src0RepeatStride * kBlockBytes};
  const Memory from = call.Read(
      {"src0", src}, params.src0BlockStride == 1
                         ? Region{0, lanes * elem_bytes, rows}
                         : Region{0, kBlockBytes, rows, {CeilDiv(lanes, per_block), block_pitch}});
  const uint64_t bit_pitch = params.src1RepeatStride * kBlockBytes;
  Memory choices;
  if (bits)
    choices = call.Read({"src1Pattern", *bits}, {0, CeilDiv(lanes, 8), {repeats, bit_pitch}});

  // How much is written depends on the bits.
  std::vector<uint32_t> offsets;
  for (uint64_t repeat = 0; repeat < repeats; ++repeat) {
    for (uint64_t lane = 0; lane < lanes; ++lane) {
      const uint8_t byte = bits ? choices.data[repeat * bit_pitch + lane / 8] : kPatterns[pattern];
      if (!(byte >> lane % 8 & 1)) continue;
      const uint64_t offset = repeat * rows.stride_bytes + lane / per_block * block_pitch +
                              lane % per_block * elem_bytes;
      const uint64_t at = src.address + offset;
      call.Require(at < dst.address || at >= dst.address + offsets.size() * elem_bytes, "byte ", at,
                   " of UB is read after dst has overwritten it");
      offsets.push_back(offset);
    }
  }
  Memory to;
  if (!offsets.empty()) to = call.Write({"dst", dst}, {0, offsets.size() * elem_bytes});
  call.instruction.vector = {repeats * CeilDiv(lanes * elem_bytes, kRepeatBytes), repeats * lanes};
  if (call.Issue(InstructionKind::kRearrange, PIPE_V)) {
    for (size_t i = 0; i < offsets.size(); ++i)
      CopyBytes(to + i * elem_bytes, from + offsets[i], elem_bytes);
  }
  return offsets.size();
}

}  // namespace ascend_sim
