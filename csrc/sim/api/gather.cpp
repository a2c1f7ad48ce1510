// Gather, Gatherb and Brcb.
#include <algorithm>

#include "sim/api/vector_operand.h"
#include "sim/include/ascendc/rearrange.h"

namespace ascend_sim {
namespace {

void RequireApart(Call& call, size_t first_source) {
  const std::vector<Operand>& operands = call.instruction.operands;
  std::vector<Region> written, read;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (operands[i].access == Access::kWrite) written.push_back(operands[i].region);
    if (i >= first_source) read.push_back(operands[i].region);
  }
  if (const auto shared = FirstOverlap(SortedSpans(written), SortedSpans(read))) {
    call.Fail(FindingKind::kBadParameter, "dst and src share bytes ", *shared,
              " of UB. Use a separate dst");
  }
}

struct GatherPass {
  VectorOperand dst;
  uint64_t repeats;
  std::vector<uint32_t> offsets;
};

// Names the elements that the offsets pick. Returns src's memory.
Memory ReadGathered(Call& call, const TensorRef& src, uint32_t base_bytes,
                    const std::vector<GatherPass>& passes) {
  const uint64_t elem_bytes = BytesPerElement(src.dtype);
  uint32_t least = UINT32_MAX, most = 0;
  for (const GatherPass& pass : passes) {
    for (const uint32_t offset : pass.offsets) {
      if (offset & (elem_bytes - 1)) {
        call.Fail(FindingKind::kMisaligned, "srcOffset holds ", offset,
                  ", which is not a multiple of ", elem_bytes, ". Offsets count bytes");
      }
      least = std::min(least, offset);
      most = std::max(most, offset);
    }
  }
  // dav-3510 gathers narrow elements by 16-bit indices.
  if (call.Is3510() && elem_bytes <= 2)
    call.RequireRange("the largest srcOffset", most, 0, (elem_bytes << 16) - 1);
  const Memory memory =
      call.Read({"src", src}, {uint64_t{base_bytes} + least, most - least + elem_bytes});
  CellSet cells((most - least) / elem_bytes + 1);
  for (const GatherPass& pass : passes) {
    for (const uint32_t offset : pass.offsets)
      cells.Add((offset - least) >> __builtin_ctz(elem_bytes));
  }
  call.KeepCells(cells, src.address + base_bytes + least, elem_bytes);
  return memory + base_bytes;
}

template <typename T>
void GatherInto(uint8_t* to, const uint8_t* from, const std::vector<uint32_t>& offsets) {
  for (size_t i = 0; i < offsets.size(); ++i)
    std::memcpy(to + i * sizeof(T), from + offsets[i], sizeof(T));
}

// Where Gatherb and Brcb write: eight blocks in each repeat.
Region StridedBlocks(uint64_t repeats, VectorStride stride) {
  return {0,
          kBlockBytes,
          {kBlocksPerRepeat, stride.block * kBlockBytes},
          {repeats, stride.repeat * kBlockBytes}};
}

uint64_t OffsetOfBlock(const Region& blocks, uint64_t index) {
  return index / kBlocksPerRepeat * blocks.outer.stride_bytes +
         index % kBlocksPerRepeat * blocks.inner.stride_bytes;
}

}  // namespace

void GatherElements(const TensorRef& dst, const TensorRef& src, const TensorRef& offsets,
                    uint32_t base_bytes, const Lanes& lanes, Site site) {
  Call call("Gather", site);
  if (!call.RunsOnVector()) return;
  call.RequireDType(src.dtype,
                    call.Is3510() && lanes.is_count_form ? kTypesTo64Bits : k16And32BitTypes);
  call.RequirePlace({"dst", dst}, {Buffer::UB});
  call.RequirePlace({"src", src}, {Buffer::UB});
  call.RequirePlace({"srcOffset", offsets}, {Buffer::UB});
  const uint64_t elem_bytes = BytesPerElement(src.dtype), lane_count = kRepeatBytes / elem_bytes;
  if (base_bytes % elem_bytes != 0) {
    call.Fail(FindingKind::kMisaligned, "srcBaseAddr is ", base_bytes, ", not a multiple of ",
              elem_bytes, " B");
  }
  // dav-2201's count form keeps its number of whole repeats in a byte.
  if (lanes.is_count_form && !call.Is3510())
    call.RequireRange("count", lanes.count, 0, (UINT8_MAX + 1) * lane_count - 1);

  std::vector<GatherPass> passes;
  const VectorStride offset_stride{
      1, static_cast<uint16_t>(lane_count * sizeof(uint32_t) / kBlockBytes)};
  for (const Pass& pass : ResolvePasses(call, lanes, elem_bytes)) {
    passes.push_back({{call, {"dst", dst}, 0, pass, lanes.dst}, pass.repeats, {}});
    const VectorOperand source(call, {"srcOffset", offsets}, 2, pass, offset_stride);
    if (!call.settings.compute) continue;
    const uint64_t count = pass.repeats * pass.LanesPerRepeat();
    const Memory values = source.Load(0, pass.repeats, call.Scratch(0, count * sizeof(uint32_t)));
    if (values.shadow && !AllInitialized(values.shadow, count * sizeof(uint32_t))) {
      call.Fail(FindingKind::kUninitialized,
                "srcOffset is uninitialised in an active lane. Write every offset first");
    }
    const auto* first = reinterpret_cast<const uint32_t*>(values.data);
    passes.back().offsets.assign(first, first + count);
  }
  if (passes.empty()) return;
  if (!call.settings.compute) {
    call.Issue(InstructionKind::kGather, PIPE_V);
    return;
  }
  const size_t first_source = call.instruction.operands.size();
  const Memory from = ReadGathered(call, src, base_bytes, passes);
  if (call.settings.check) RequireApart(call, first_source);
  call.Issue(InstructionKind::kGather, PIPE_V);

  for (const GatherPass& pass : passes) {
    const Memory gathered = call.Scratch(0, pass.offsets.size() * elem_bytes);
    MoveWithShadow(gathered, from, [&](uint8_t* a, const uint8_t* b) {
      constexpr std::array kByLog2Bytes = {GatherInto<uint8_t>, GatherInto<uint16_t>,
                                           GatherInto<uint32_t>, GatherInto<uint64_t>};
      kByLog2Bytes[__builtin_ctz(elem_bytes)](a, b, pass.offsets);
    });
    pass.dst.Store(0, pass.repeats, gathered);
  }
}

void GatherBlocks(const TensorRef& dst, const TensorRef& src, const TensorRef& offsets,
                  uint8_t repeats, VectorStride stride, Site site) {
  Call call("Gatherb", site);
  if (!call.RunsOnVector()) return;
  call.RequireDType(src.dtype,
                    call.Is3510() ? kTypesTo64Bits : DTypes{DType::kUInt16, DType::kUInt32});
  call.RequirePlace({"dst", dst}, {Buffer::UB});
  call.RequirePlace({"src", src}, {Buffer::UB});
  call.RequirePlace({"offset", offsets}, {Buffer::UB});
  if (repeats == 0) return SkipEmptyCall(call);
  if (call.Is3510()) call.RequireRange("dstBlkStride", stride.block, 1, UINT8_MAX);
  stride.block = std::max<uint16_t>(stride.block, 1);
  const uint64_t count = repeats * kBlocksPerRepeat;
  const Region written = StridedBlocks(repeats, stride);
  const Memory to = call.Write({"dst", dst}, written);
  const Memory table = call.Read({"offset", offsets}, {0, count * sizeof(uint32_t)});
  const std::vector<Operand>& operands = call.instruction.operands;
  if (const auto shared =
          FirstOverlap(SortedSpans({operands[0].region}), SortedSpans({operands[1].region}))) {
    call.Fail(FindingKind::kUnsupported, "dst and offset share bytes ", *shared,
              " of UB, and the vendor does not say when offsets are read. Use a separate dst");
  }
  call.instruction.vector = {repeats, count * kBlockBytes / BytesPerElement(src.dtype)};
  if (!call.settings.compute) {
    call.Issue(InstructionKind::kGather, PIPE_V);
    return;
  }

  if (table.shadow && !AllInitialized(table.shadow, count * sizeof(uint32_t)))
    call.Fail(FindingKind::kUninitialized, "offset is uninitialised. Write every offset first");
  const auto* picked = reinterpret_cast<const uint32_t*>(table.data);
  const uint64_t last = *std::max_element(picked, picked + count);
  const size_t first_source = call.instruction.operands.size();
  const Memory from = call.Read({"src", src}, {last, kBlockBytes});
  CellSet cells(last / kBlockBytes + 1);
  for (uint64_t i = 0; i < count; ++i) {
    if (picked[i] % kBlockBytes != 0) {
      call.Fail(FindingKind::kMisaligned, "offset holds ", picked[i],
                ", which is not a multiple of ", kBlockBytes, ". Offsets count bytes");
    }
    cells.Add(picked[i] / kBlockBytes);
  }
  call.KeepCells(cells, src.address, kBlockBytes);
  if (call.settings.check) RequireApart(call, first_source);
  call.Issue(InstructionKind::kGather, PIPE_V);

  MoveWithShadow(to, from, [&](uint8_t* a, const uint8_t* b) {
    for (uint64_t i = 0; i < count; ++i) {
      std::memcpy(a + OffsetOfBlock(written, i), b + picked[i], kBlockBytes);
    }
  });
}

void BroadcastToBlocks(const TensorRef& dst, const TensorRef& src, uint8_t repeats,
                       VectorStride stride, Site site) {
  Call call("Brcb", site);
  if (!call.RunsOnVector()) return;
  call.RequireDType(src.dtype, call.Is3510() ? kTypesTo64Bits : k16And32BitTypes);
  call.RequirePlace({"dst", dst}, {Buffer::UB});
  call.RequirePlace({"src", src}, {Buffer::UB});
  call.RequireRange("dstBlkStride", stride.block, 1, UINT16_MAX);
  if (repeats == 0) return SkipEmptyCall(call);
  const uint64_t elem_bytes = BytesPerElement(src.dtype), count = repeats * kBlocksPerRepeat;
  const Region written = StridedBlocks(repeats, stride);
  const Memory to = call.Write({"dst", dst}, written);
  const Memory from = call.Read({"src", src}, {0, count * elem_bytes});
  if (call.settings.check) RequireApart(call, 1);
  call.instruction.vector = {repeats, count * kBlockBytes / elem_bytes};
  if (!call.Issue(InstructionKind::kRearrange, PIPE_V)) return;

  MoveWithShadow(to, from, [&](uint8_t* a, const uint8_t* b) {
    for (uint64_t i = 0; i < count; ++i) {
      uint64_t bits = 0;
      std::memcpy(&bits, b + i * elem_bytes, elem_bytes);
      FillElements({a + OffsetOfBlock(written, i), nullptr}, bits, elem_bytes, kBlockBytes);
    }
  });
}

}  // namespace ascend_sim
