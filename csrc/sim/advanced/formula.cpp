#include "sim/advanced/formula.h"

namespace ascend_sim {

Value Value::Apply(VectorOp op, double scalar) const {
  return formula->Add({op, dtype, dtype, step, Formula::kNone, scalar});
}

Value Value::Apply(VectorOp op, Value other) const {
  return formula->Add({op, dtype, dtype, step, other.step});
}

Value Value::Convert(DType to, AscendC::RoundMode mode) const {
  if (to == dtype && mode == AscendC::RoundMode::CAST_NONE) return *this;
  return formula->Add({VectorOp::kCast, to, dtype, step, Formula::kNone, 0, mode});
}

Value Value::Constant(double value) const {
  return formula->Add({VectorOp::kDuplicate, dtype, dtype, Formula::kNone, Formula::kNone, value});
}

Value Formula::Add(const Step& step) {
  const int index = steps_.size();
  for (const int operand : {step.a, step.b}) {
    if (operand != kNone) steps_[operand].last_use = index;
  }
  steps_.push_back(step);
  return {this, index, step.dtype};
}

Value Formula::Read(const TensorRef& tensor) {
  const Value value = Add({VectorOp::kCopy, tensor.dtype, tensor.dtype});
  steps_.back().tensor = tensor;
  return value;
}

// dst serves as one more slot, which is how some calls do without a temporary buffer.
int Formula::AssignSlots(const TensorRef& dst, int result) {
  std::vector<int> busy_until;
  int dst_busy_until = kNone;
  for (const Step& step : steps_) {
    if (step.tensor && step.tensor->address == dst.address)
      dst_busy_until = std::max(dst_busy_until, step.last_use);
  }
  for (int i = 0; i <= result; ++i) {
    Step& step = steps_[i];
    if (step.tensor) continue;
    const uint64_t bytes = BytesPerElement(step.dtype);
    // A step may write over its operand if their elements are of one size.
    const int free_by = bytes == BytesPerElement(step.from) ? i : i - 1;
    if (i == result ||
        (bytes == BytesPerElement(dst.dtype) && dst_busy_until <= free_by &&
         (step.last_use < result || BytesPerElement(steps_[result].from) == bytes))) {
      step.tensor = dst;
      dst_busy_until = step.last_use;
      continue;
    }
    const auto slot = std::find_if(busy_until.begin(), busy_until.end(),
                                   [&](int until) { return until <= free_by; });
    step.slot = slot - busy_until.begin();
    busy_until.resize(std::max<size_t>(busy_until.size(), step.slot + 1));
    busy_until[step.slot] = step.last_use;
  }
  return busy_until.size();
}

void Formula::Run(VectorUnit& unit, const TensorRef& dst, Value result, uint64_t count) {
  if (count == 0) return;
  const uint64_t slots = AssignSlots(dst, result.step);
  uint64_t granule = 1, slot_elem_bytes = 1;
  for (const Step& step : steps_) {
    granule = std::max(granule, ElemsPerBlock(step.dtype));
    if (step.slot != kNone)
      slot_elem_bytes = std::max(slot_elem_bytes, BytesPerElement(step.dtype));
  }
  uint64_t chunk = RoundUp(count, granule);
  if (slots > 0)
    chunk =
        std::clamp(unit.WorkLeft() / slots / slot_elem_bytes / granule * granule, granule, chunk);
  // Chunks of one size, so that the last is no tiny one.
  chunk = RoundUp(CeilDiv(count, CeilDiv(count, chunk)), granule);
  VectorUnit::Lease lease(unit);
  const TensorRef work = unit.Take(DType::kUInt8, slots * chunk * slot_elem_bytes);

  for (uint64_t first = 0; first < count; first += chunk) {
    for (int i = 0; i <= result.step; ++i) {
      const Step& step = steps_[i];
      if (step.op == VectorOp::kCopy && step.a == kNone) continue;
      // dav-2201 has these for 16 bits only.
      const bool is_bitwise =
          step.op == VectorOp::kAnd || step.op == VectorOp::kOr || step.op == VectorOp::kNot;
      const auto place = [&](int index, DType dtype) {
        if (index == kNone) return TensorRef{};
        const Step& owner = steps_[index];
        return As(is_bitwise ? DType::kUInt16 : dtype,
                  owner.tensor ? Advanced(*owner.tensor, first)
                               : Advanced(work, owner.slot * chunk * slot_elem_bytes));
      };
      const TensorRef to = place(i, step.dtype), a = place(step.a, step.from),
                      b = place(step.b, step.from);
      const uint64_t elems =
          std::min(chunk, count - first) * BytesPerElement(step.dtype) / BytesPerElement(to.dtype);
      Elementwise(
          {Name(step.op, step.b == kNone), step.op, &to, step.a == kNone ? nullptr : &a,
           step.b == kNone ? nullptr : &b, ScalarBits(step.from, step.scalar), step.rounding},
          Lanes::Count(elems), unit.site());
      unit.Barrier();
    }
  }
}

}  // namespace ascend_sim
