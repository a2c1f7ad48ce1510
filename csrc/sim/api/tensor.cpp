// Static tensors, and the scalar unit's loads and stores.
#include "sim/include/ascendc/tensor.h"

#include <deque>
#include <map>
#include <utility>

#include "sim/core/call.h"
#include "sim/include/ascendc/gm_sync.h"

namespace ascend_sim {
namespace {

// False if the access is skipped.
bool CheckScalarAccess(Call& call, const TensorRef& tensor) {
  call.RequireBuffer({"the tensor", tensor}, {Buffer::GM, Buffer::UB});
  call.RequireSupport(tensor.dtype < DType::kInt4, "the simulator lacks this element type");
  call.RequireAlignment({"the element", tensor}, BytesPerElement(tensor.dtype));
  call.instruction.dtype = tensor.dtype;
  return tensor.buffer == Buffer::GM || call.RunsOnVector(PIPE_S);
}

uint64_t Load(Call& call, const TensorRef& tensor) {
  if (!CheckScalarAccess(call, tensor)) return 0;
  const uint64_t bytes = BytesPerElement(tensor.dtype);
  const Memory memory = call.Read({"the element", tensor}, {0, bytes});
  call.Issue(InstructionKind::kScalarAccess, PIPE_S);
  // The shadow cannot follow a value through the kernel's own variables.
  if (memory.shadow && !AllInitialized(memory.shadow, bytes)) {
    const Region& region = call.instruction.operands[0].region;
    call.core.execution->findings().AddOnce(
        FindingKind::kUninitialized, call.instruction, "bytes ", Span{region.offset, region.End()},
        " of ", Name(tensor.buffer), " are uninitialised. Write them first");
  }
  uint64_t bits = 0;
  std::memcpy(&bits, memory.data, bytes);
  return bits;
}

void Store(Call& call, const TensorRef& tensor, uint64_t bits) {
  if (!CheckScalarAccess(call, tensor)) return;
  const uint64_t bytes = BytesPerElement(tensor.dtype);
  const Memory memory = call.Write({"the element", tensor}, {0, bytes});
  call.Issue(InstructionKind::kScalarAccess, PIPE_S);
  FillElements(memory, bits, bytes, bytes);
}

void BypassCache(Call& call, const TensorRef& element) {
  call.RequireDType(element.dtype,
                    kByteTypes | DTypes{DType::kInt16, DType::kUInt16, DType::kInt32,
                                        DType::kUInt32, DType::kInt64, DType::kUInt64});
  call.instruction.sync.bypasses_cache = true;
}

// Launches hold the device's lock.
auto& shapes = *new std::deque<AscendC::ShapeInfo>(1);
auto& shape_numbers = *new std::map<std::vector<uint32_t>, uint32_t>;

}  // namespace

uint32_t NumberOfShape(const AscendC::ShapeInfo& shape, Site site) {
  Call call("SetShapeInfo", site);
  call.RequireRange("shapeDim", shape.shapeDim, 0, std::size(shape.shape));
  call.RequireRange("originalShapeDim", shape.originalShapeDim, 0, std::size(shape.shape));
  std::vector<uint32_t> key = {shape.shapeDim, static_cast<uint32_t>(shape.dataFormat)};
  key.insert(key.end(), shape.shape, shape.shape + shape.shapeDim);
  key.insert(key.end(), shape.originalShape, shape.originalShape + shape.originalShapeDim);
  const auto [entry, is_new] = shape_numbers.emplace(std::move(key), shapes.size());
  if (is_new) shapes.push_back(shape);
  return entry->second;
}

const AscendC::ShapeInfo& ShapeOf(const TensorRef& tensor) { return shapes[tensor.shape]; }

void DeclareStaticTensor(const TensorRef& tensor, Site site) {
  Call call("LocalTensor", site);
  call.Require(tensor.buffer != Buffer::GM && tensor.buffer != Buffer::MAX,
               "pos is not on the chip");
  call.RequireAlignment({"the tensor", tensor}, kBlockBytes);
  call.RequireCapacity(tensor.buffer, tensor.end, true);
  call.Require(!call.settings.strict || !call.core.pipe,
               "a kernel with a TPipe must not have static tensors too");
  call.core.has_static_tensors = true;
}

uint64_t PushUbArray(uint64_t bytes, Site site) {
  Call call("a __ubuf__ array", site);
  call.RequireSupport(!call.core.pipe, "the simulator has no such arrays beside a TPipe");
  uint64_t& used = call.core.ub_array_bytes;
  call.RequireCapacity(Buffer::UB, used + bytes, true);
  call.core.has_static_tensors = true;
  return std::exchange(used, used + RoundUp(bytes, kBlockBytes));
}

void PopUbArray(uint64_t address) { current_core->ub_array_bytes = address; }

uint64_t LoadScalar(const TensorRef& tensor, Site site) {
  Call call("GetValue", site);
  return Load(call, tensor);
}

void StoreScalar(const TensorRef& tensor, uint64_t bits, Site site) {
  Call call("SetValue", site);
  Store(call, tensor, bits);
}

uint64_t LoadUncached(const TensorRef& element, Site site) {
  Call call("ReadGmByPassDCache", site);
  BypassCache(call, element);
  return Load(call, element);
}

void StoreUncached(const TensorRef& element, uint64_t bits, Site site) {
  Call call("WriteGmByPassDCache", site);
  BypassCache(call, element);
  Store(call, element, bits);
}

void CleanDataCache(Site site) {
  Call("DataCacheCleanAndInvalid", site).Issue(InstructionKind::kCleanDataCache, PIPE_S);
}

}  // namespace ascend_sim
