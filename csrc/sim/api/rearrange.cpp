#include "sim/include/ascendc/rearrange.h"

#include <algorithm>

#include "sim/api/vector_operand.h"

namespace ascend_sim {
namespace {

constexpr uint64_t kListSize = AscendC::NCHW_CONV_ADDR_LIST_SIZE;

// Sixteen rows of `kColumns` become `kColumns` rows of sixteen.
template <typename T, int kColumns>
void TransposeRows(uint8_t* to, const uint8_t* from) {
  for (uint64_t row = 0; row < kListSize; ++row) {
    for (uint64_t column = 0; column < kColumns; ++column) {
      reinterpret_cast<T*>(to)[column * kListSize + row] =
          reinterpret_cast<const T*>(from)[row * kColumns + column];
    }
  }
}

// Each repeat may write over just the blocks that it reads, or over none that any repeat reads.
void CheckListOverlap(Call& call) {
  std::vector<Region> regions[2];  // read, written
  Span bounds[2] = {{kNoEnd, 0}, {kNoEnd, 0}};
  for (const Operand& operand : call.instruction.operands) {
    Span& span = bounds[operand.access == Access::kWrite];
    span = {std::min(span.begin, operand.region.offset), std::max(span.end, operand.region.End())};
  }
  if (bounds[0].end <= bounds[1].begin || bounds[1].end <= bounds[0].begin) return;
  for (const Operand& operand : call.instruction.operands)
    regions[operand.access == Access::kWrite].push_back(operand.region);
  const auto same = [](const Region& a, const Region& b) {
    return a.offset == b.offset && a.End() == b.End();
  };
  if (std::is_permutation(regions[0].begin(), regions[0].end(), regions[1].begin(), same)) return;
  if (const auto shared = FirstOverlap(SortedSpans(regions[0]), SortedSpans(regions[1]))) {
    call.Fail(FindingKind::kBadParameter, "dst and src overlap in part, at bytes ", *shared,
              " of UB. They must be the same or apart");
  }
}

void TransposeLists(Call& call, const BlockList& dst, const BlockList& src,
                    const AscendC::TransDataTo5HDParams& params) {
  const uint64_t repeats = params.repeatTimes;
  if (repeats == 0) return;
  const uint64_t elem_bytes = BytesPerElement(call.instruction.dtype);
  // Bytes are moved by the half block.
  const uint64_t bytes = elem_bytes == 1 ? kBlockBytes / 2 : kBlockBytes;
  const uint64_t dst_pitch = params.dstRepStride * kBlockBytes,
                 src_pitch = params.srcRepStride * kBlockBytes;
  // With one repeat, the chip applies the strides before it.
  const uint64_t dst_start =
      (repeats == 1 ? dst_pitch : 0) + (elem_bytes == 1 && params.dstHighHalf ? bytes : 0);
  const uint64_t src_start =
      (repeats == 1 ? src_pitch : 0) + (elem_bytes == 1 && params.srcHighHalf ? bytes : 0);
  Memory to[kListSize], from[kListSize];
  for (uint64_t i = 0; i < kListSize; ++i) {
    const Argument out{"a block of dst", dst.blocks[i]}, in{"a block of src", src.blocks[i]};
    call.RequirePlace(out, {Buffer::UB});
    call.RequirePlace(in, {Buffer::UB});
    to[i] = call.Write(out, {dst_start, bytes, {repeats, dst_pitch}}) + dst_start;
    from[i] = call.Read(in, {src_start, bytes, {repeats, src_pitch}}) + src_start;
  }
  if (call.settings.check) CheckListOverlap(call);
  // The vendor does not say how half a block is written, so strict runs assume by rewriting it all.
  for (Operand& operand : call.instruction.operands) {
    if (!call.settings.strict || operand.access != Access::kWrite) continue;
    operand.region.offset -= operand.region.offset % kBlockBytes;
    operand.region.bytes = kBlockBytes;
  }
  call.instruction.vector.repeats = repeats;
  call.instruction.vector.elems = repeats * kListSize * bytes / elem_bytes;
  if (!call.Issue(InstructionKind::kTranspose, PIPE_V)) return;

  const auto transpose = elem_bytes == 1   ? TransposeRows<uint8_t, 16>
                         : elem_bytes == 2 ? TransposeRows<uint16_t, 16>
                                           : TransposeRows<uint32_t, 8>;
  const auto copy = [bytes](uint8_t* a, const uint8_t* b) {
    bytes == kBlockBytes ? std::memcpy(a, b, kBlockBytes) : std::memcpy(a, b, kBlockBytes / 2);
  };
  for (uint8_t* Memory::* plane : {&Memory::data, &Memory::shadow}) {
    for (uint64_t repeat = 0; to[0].*plane && repeat < repeats; ++repeat) {
      alignas(kBlockBytes) uint8_t rows[kListSize * kBlockBytes], columns[kListSize * kBlockBytes];
      for (uint64_t i = 0; i < kListSize; ++i)
        copy(rows + i * bytes, from[i].*plane + repeat * src_pitch);
      transpose(columns, rows);
      for (uint64_t i = 0; i < kListSize; ++i)
        copy(to[i].*plane + repeat * dst_pitch, columns + i * bytes);
    }
  }
}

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
  call.instruction.operands.pop_back();
  CellSet cells((most - least) / elem_bytes + 1);
  for (const GatherPass& pass : passes) {
    for (const uint32_t offset : pass.offsets)
      cells.Add((offset - least) >> __builtin_ctz(elem_bytes));
  }
  cells.ForEachRegion(src.address + base_bytes + least, elem_bytes, [&](const Region& region) {
    call.instruction.operands.push_back({Buffer::UB, Access::kRead, false, nullptr, region});
  });
  return memory + base_bytes;
}

template <typename T>
void GatherInto(uint8_t* to, const uint8_t* from, const std::vector<uint32_t>& offsets) {
  for (size_t i = 0; i < offsets.size(); ++i)
    std::memcpy(to + i * sizeof(T), from + offsets[i], sizeof(T));
}

}  // namespace

void TransposeBlocks(const BlockList& dst, const BlockList& src,
                     const AscendC::TransDataTo5HDParams& params, Site site) {
  Call call("TransDataTo5HD", site);
  if (!call.RunsOnVector()) return;
  call.RequireDType(src.blocks[0].dtype,
                    {DType::kInt8, DType::kUInt8, DType::kInt16, DType::kUInt16, DType::kHalf,
                     call.Is3510() ? DType::kBFloat16 : DType::kHalf, DType::kInt32, DType::kUInt32,
                     DType::kFloat});
  TransposeLists(call, dst, src, params);
}

void TransposeSquare(const TensorRef& dst, const TensorRef& src, Site site) {
  Call call("Transpose", site);
  if (!call.RunsOnVector()) return;
  call.RequireDType(src.dtype, {DType::kInt16, DType::kUInt16, DType::kHalf});
  BlockList dst_rows, src_rows;
  for (uint64_t i = 0; i < kListSize; ++i) {
    (dst_rows.blocks[i] = dst).address += i * kBlockBytes;
    (src_rows.blocks[i] = src).address += i * kBlockBytes;
  }
  TransposeLists(call, dst_rows, src_rows, {});
}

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
  const Repetition blocks{kBlocksPerRepeat, stride.block * kBlockBytes},
      rounds{repeats, stride.repeat * kBlockBytes};
  const Memory to = call.Write({"dst", dst}, {0, kBlockBytes, blocks, rounds});
  const Memory table = call.Read({"offset", offsets}, {0, count * sizeof(uint32_t)});
  call.instruction.vector = {repeats, count * kBlockBytes / BytesPerElement(src.dtype)};
  if (!call.settings.compute) {
    call.Issue(InstructionKind::kGather, PIPE_V);
    return;
  }

  if (table.shadow && !AllInitialized(table.shadow, count * sizeof(uint32_t)))
    call.Fail(FindingKind::kUninitialized, "offset is uninitialised. Write every offset first");
  const auto* picked = reinterpret_cast<const uint32_t*>(table.data);
  const uint64_t last = *std::max_element(picked, picked + count);
  const Memory from = call.Read({"src", src}, {last, kBlockBytes});
  call.instruction.operands.pop_back();
  CellSet cells(last / kBlockBytes + 1);
  for (uint64_t i = 0; i < count; ++i) {
    if (picked[i] % kBlockBytes != 0) {
      call.Fail(FindingKind::kMisaligned, "offset holds ", picked[i],
                ", which is not a multiple of ", kBlockBytes, ". Offsets count bytes");
    }
    cells.Add(picked[i] / kBlockBytes);
  }
  const size_t first_source = call.instruction.operands.size();
  cells.ForEachRegion(src.address, kBlockBytes, [&](const Region& region) {
    call.instruction.operands.push_back({Buffer::UB, Access::kRead, false, nullptr, region});
  });
  if (call.settings.check) RequireApart(call, first_source);
  call.Issue(InstructionKind::kGather, PIPE_V);

  MoveWithShadow(to, from, [&](uint8_t* a, const uint8_t* b) {
    for (uint64_t i = 0; i < count; ++i) {
      const uint64_t offset =
          i / kBlocksPerRepeat * rounds.stride_bytes + i % kBlocksPerRepeat * blocks.stride_bytes;
      std::memcpy(a + offset, b + picked[i], kBlockBytes);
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
  const Repetition blocks{kBlocksPerRepeat, stride.block * kBlockBytes},
      rounds{repeats, stride.repeat * kBlockBytes};
  const Memory to = call.Write({"dst", dst}, {0, kBlockBytes, blocks, rounds});
  const Memory from = call.Read({"src", src}, {0, count * elem_bytes});
  if (call.settings.check) RequireApart(call, 1);
  call.instruction.vector = {repeats, count * kBlockBytes / elem_bytes};
  if (!call.Issue(InstructionKind::kBroadcast, PIPE_V)) return;

  MoveWithShadow(to, from, [&](uint8_t* a, const uint8_t* b) {
    for (uint64_t i = 0; i < count; ++i) {
      uint64_t bits = 0;
      std::memcpy(&bits, b + i * elem_bytes, elem_bytes);
      const uint64_t offset =
          i / kBlocksPerRepeat * rounds.stride_bytes + i % kBlocksPerRepeat * blocks.stride_bytes;
      FillElements({a + offset, nullptr}, bits, elem_bytes, kBlockBytes);
    }
  });
}

}  // namespace ascend_sim
