#include "sim/include/ascendc/select.h"

#include <optional>

#include "sim/api/vector_operand.h"
#include "sim/math/convert.h"

namespace ascend_sim {
namespace {

using AscendC::CMPMODE;
using AscendC::SELMODE;

// Both sources during one pass.
class Sources {
 public:
  Sources(Call& call, const TensorRef& src0, SecondSource src1, const Pass& pass,
          const Lanes& lanes)
      : first(call, {"src0", src0}, 1, pass, lanes.src0), call_(call), scalar_(src1.scalar) {
    if (src1.tensor) second.emplace(call, Argument{"src1", *src1.tensor}, 2, pass, lanes.src1);
  }

  std::pair<Memory, Memory> Load(uint64_t repeat) const {
    const Memory a = first.Load(repeat, 1, call_.Scratch(0, kRepeatBytes));
    const Memory b = call_.Scratch(1, kRepeatBytes);
    if (second) return {a, second->Load(repeat, 1, b)};
    FillElements(b, scalar_, BytesPerElement(call_.instruction.dtype), kRepeatBytes);
    return {a, b};
  }

  VectorOperand first;
  std::optional<VectorOperand> second;

 private:
  Call& call_;
  uint64_t scalar_;
};

uint8_t* CompareMask(Call& call) {
  auto& mask = call.core.registers.compare_mask;
  call.Require(mask.has_value(),
               "the CmpMask register holds nothing. Call SetCmpMask or Compare first");
  return mask->data();
}

void CheckPlaces(Call& call, const TensorRef* dst, const TensorRef& src0, SecondSource src1) {
  if (dst) call.RequirePlace({"dst", *dst}, {Buffer::UB});
  call.RequirePlace({"src0", src0}, {Buffer::UB});
  if (src1.tensor) call.RequirePlace({"src1", *src1.tensor}, {Buffer::UB});
}

double ValueAt(DType dtype, const uint8_t* element) {
  if (dtype == DType::kInt32) return *reinterpret_cast<const int32_t*>(element);
  float value;
  Widen(dtype, element, &value, 1);
  return value;
}

bool Holds(const Call& call, CMPMODE mode, DType dtype, const uint8_t* left, const uint8_t* right) {
  const double a = ValueAt(dtype, left), b = ValueAt(dtype, right);
  // On dav-2201 even NE fails with a NaN, as the vendor's table of boundary values notes.
  const bool differs = call.Is3510() ? a != b : a < b || a > b;
  const bool by_mode[] = {(a < b), (a > b), a == b, a <= b, a >= b, differs};
  return by_mode[static_cast<int>(mode)];
}

// On dav-2201, Select first duplicates its scalar or the address of its bits into the system's part
// of UB, and loads the CmpMask register from there.
void SpoilSystemUb(Call& call, uint64_t bytes) {
  LocalBuffer& ub = call.core.Local(Buffer::UB, call.arch);
  FillJunk(ub.At(ub.bytes() - kSystemUbBytes), bytes);
}

}  // namespace

void CompareLanes(const TensorRef* dst, const TensorRef& src0, SecondSource src1, CMPMODE mode,
                  const Lanes& lanes, Site site) {
  Call call(src1.tensor ? "Compare" : "Compares", site);
  if (!call.RunsOnVector()) return;
  CheckPlaces(call, dst, src0, src1);
  if (dst) call.RequireDType(dst->dtype, kByteTypes);
  call.RequireDType(src0.dtype, {DType::kHalf, DType::kInt32, DType::kFloat});
  call.Require(mode <= CMPMODE::NE, "cmpMode is not a CMPMODE");
  call.Require(src0.dtype != DType::kInt32 || mode == CMPMODE::EQ || call.Is3510(), "on ",
               call.arch.name, " int32_t has only CMPMODE::EQ");
  const uint64_t elem_bytes = BytesPerElement(src0.dtype), lane_count = kRepeatBytes / elem_bytes;
  call.Require(lanes.count % lane_count == 0, "count is ", lanes.count, ", not a multiple of ",
               lane_count, ", so the chip would skip the tail");
  // dav-2201 ignores the mask.
  for (const Pass& pass :
       call.Is3510() ? ResolvePasses(call, lanes, elem_bytes) : std::vector<Pass>()) {
    call.RequireSupport(pass.LanesPerRepeat() == lane_count,
                        "the vendor does not say what bit a masked lane gets");
  }
  const uint64_t repeats = lanes.is_count_form ? lanes.count / lane_count : lanes.repeats;
  if (repeats == 0) return;
  call.instruction.vector = {repeats, repeats * lane_count};
  const Sources sources(call, src0, src1, {0, repeats, {{0, lane_count}}}, lanes);
  Memory out = dst ? call.Write({"dst", *dst}, {0, repeats * lane_count / 8})
                   : Memory{call.core.registers.compare_mask.emplace().data()};
  if (!call.Issue(InstructionKind::kElementwise, PIPE_V)) return;

  for (uint64_t repeat = 0; repeat < repeats; ++repeat) {
    auto [a, b] = sources.Load(repeat);
    for (uint64_t byte = 0; byte < lane_count / 8; ++byte, out = out + 1) {
      // A byte has one shadow, and padding must not spoil the bits of its valid neighbours.
      uint8_t bits = 0;
      bool any_is_known = !out.shadow;
      for (int bit = 0; bit < 8; ++bit, a = a + elem_bytes, b = b + elem_bytes) {
        bits |= Holds(call, mode, src0.dtype, a.data, b.data) << bit;
        any_is_known = any_is_known || (AllInitialized(a.shadow, elem_bytes) &&
                                        AllInitialized(b.shadow, elem_bytes));
      }
      *out.data = bits;
      SetShadow(out, any_is_known ? kInitialized : kNeverWritten, 1);
    }
  }
}

void SelectLanes(const TensorRef& dst, const TensorRef* bits, const TensorRef& src0,
                 SecondSource src1, SELMODE mode, const Lanes& lanes, Site site) {
  Call call("Select", site);
  if (!call.RunsOnVector()) return;
  CheckPlaces(call, &dst, src0, src1);
  if (bits) {
    call.RequirePlace({"selMask", *bits}, {Buffer::UB});
    call.RequireDType(bits->dtype, {DType::kUInt8, DType::kUInt16, DType::kUInt32, DType::kUInt64});
  }
  call.RequireDType(dst.dtype,
                    call.Is3510() ? k16And32BitTypes : DTypes{DType::kHalf, DType::kFloat});
  call.Require((mode == SELMODE::VSEL_TENSOR_SCALAR_MODE) == !src1.tensor,
               "src1 is a scalar in VSEL_TENSOR_SCALAR_MODE, and a tensor in the other modes");
  const uint64_t elem_bytes = BytesPerElement(dst.dtype);
  const uint64_t bits_per_repeat =
      mode == SELMODE::VSEL_CMPMASK_SPR ? 0 : kRepeatBytes / elem_bytes;
  const std::vector<Pass> passes = ResolvePasses(call, lanes, elem_bytes);
  std::vector<std::pair<VectorOperand, Sources>> operands;
  Memory choices;
  for (const Pass& pass : passes) {
    const auto& [to, from] =
        operands.emplace_back(VectorOperand(call, {"dst", dst}, 0, pass, lanes.dst),
                              Sources(call, src0, src1, pass, lanes));
    if (to.Crosses(from.first)) to.CheckOverlap(call, from.first, false, false);
    if (from.second && to.Crosses(*from.second)) to.CheckOverlap(call, *from.second, false, false);
    const uint64_t last_repeat = pass.first_repeat + pass.repeats - 1;
    const uint64_t bytes = CeilDiv(last_repeat * bits_per_repeat + pass.lanes.back().end, 8);
    choices = bits ? call.Read({"selMask", *bits}, {0, bytes}) : Memory{CompareMask(call)};
  }
  // The forms without a count or a mask leave the register to their caller.
  const bool loads_register = lanes.sets_mask && !call.Is3510();
  const bool duplicates = loads_register && mode != SELMODE::VSEL_CMPMASK_SPR;
  call.instruction.vector.preludes = loads_register + duplicates;
  if (passes.empty() || !call.Issue(InstructionKind::kElementwise, PIPE_V)) return;

  constexpr uint64_t kDuplicates = 32;
  if (duplicates) SpoilSystemUb(call, kDuplicates * (src1.tensor ? sizeof(uint32_t) : elem_bytes));
  const Memory out = call.Scratch(2, kRepeatBytes);
  for (size_t i = 0; i < passes.size(); ++i) {
    const Pass& pass = passes[i];
    for (uint64_t repeat = 0; repeat < pass.repeats; ++repeat) {
      const auto [a, b] = operands[i].second.Load(repeat);
      const uint64_t first_bit = (pass.first_repeat + repeat) * bits_per_repeat;
      uint64_t at = 0;
      for (const Span& run : pass.lanes) {
        for (uint64_t bit = first_bit + run.begin; bit < first_bit + run.end; ++bit) {
          CopyBytes(out + at, (choices.data[bit / 8] >> bit % 8 & 1 ? a : b) + at, elem_bytes);
          if (choices.shadow && choices.shadow[bit / 8] != kInitialized)
            SetShadow(out + at, kNeverWritten, elem_bytes);
          at += elem_bytes;
        }
      }
      operands[i].first.Store(repeat, 1, out);
    }
  }
}

void MoveCompareMask(const TensorRef& tensor, bool sets, Site site) {
  constexpr uint64_t kBytes = 16;
  Call call(sets ? "SetCmpMask" : "GetCmpMask", site);
  if (!call.RunsOnVector()) return;
  const Argument argument{sets ? "src" : "dst", tensor};
  call.RequirePlace(argument, {Buffer::UB});
  call.instruction.dtype = tensor.dtype;
  call.instruction.vector = {1, 1};
  const Memory memory = sets ? call.Read(argument, {0, kBytes}) : call.Write(argument, {0, kBytes});
  uint8_t* mask = sets ? call.core.registers.compare_mask.emplace().data() : CompareMask(call);
  call.Issue(InstructionKind::kRearrange, PIPE_V);
  std::memcpy(sets ? mask : memory.data, sets ? memory.data : mask, kBytes);
  if (!sets) SetShadow(memory, kInitialized, kBytes);
}

uint32_t CompareMaskWord(Site site) {
  Call call("Select", site);
  uint32_t word = 0;
  if (call.RunsOnVector()) std::memcpy(&word, CompareMask(call), sizeof word);
  return word;
}

}  // namespace ascend_sim
