// The scalar unit's and the cube core's costs. Those of the vector unit are in vector_costs.cpp.
#include "sim/timing/costs.h"

#include <algorithm>
#include <string_view>

#include "sim/core/call.h"

namespace ascend_sim::timing {
namespace {

// Of a Load3D into L0A, per fractal: the vendor's floor of 32 B a cycle.
constexpr double kSlowestFractalCycles = 16;

bool IsQueueCall(std::string_view name) {
  return name == "EnQue" || name == "DeQue" || name == "AllocTensor" || name == "FreeTensor";
}

double MacsPerCycle(const Instruction& mmad, const ascend_ops::Architecture& arch) {
  if (mmad.dtype == DType::kFloat) return mmad.cube.is_hf32 ? arch.macs_hf32 : arch.macs_float32;
  if (mmad.dtype == DType::kInt4) return arch.macs_16bit * 4;
  return arch.macs_16bit * 2 / BytesPerElement(mmad.dtype);
}

// The vendor's table, for pixels that lie in `rows` rows of the output.
double FractalCycles(uint32_t stride, uint64_t rows, double row_cycles) {
  if (stride != 1 && stride != 2 && stride != 4 && stride != 8) return kSlowestFractalCycles;
  return std::min(2 * stride + (rows > 1 ? rows * row_cycles : 0), kSlowestFractalCycles);
}

// The table does not say whose rows it counts. We read it as each fractal's; the pessimistic
// reading is the whole instruction's, and at least twice the time.
double MeanFractalCycles(const CubeDetail& load, double row_cycles, bool is_pessimistic) {
  const uint64_t width = std::max(load.output_width, 1u);
  const auto rows_of = [&](uint64_t first, uint64_t count) {
    return (first % width + count - 1) / width + 1;
  };
  double sum = 0;
  for (uint64_t first = 0; first < load.m; first += kFractalRows)
    sum += FractalCycles(load.stride_w, rows_of(first, std::min(kFractalRows, load.m - first)),
                         row_cycles);
  const double mean = sum / CeilDiv(load.m, kFractalRows);
  if (!is_pessimistic) return mean;
  return std::max(std::min(2 * mean, kSlowestFractalCycles),
                  FractalCycles(load.stride_w, rows_of(0, load.m), row_cycles));
}

}  // namespace

double IssueCycles(const Instruction& instruction, const Parameters& parameters) {
  const auto& issue = parameters.issue;
  switch (instruction.kind) {
    case InstructionKind::kCopy:
      return std::string_view(instruction.name) == "DataCopyPad" ? issue.padded_copy : issue.copy;
    case InstructionKind::kCopyNdToNz:
      return issue.copy;
    case InstructionKind::kFill:
    case InstructionKind::kLoad2d:
      return issue.load_2d;
    case InstructionKind::kLoad3d:
      return issue.load_3d;
    case InstructionKind::kMmad:
      return issue.mmad;
    case InstructionKind::kFixpipe:
      return issue.fixpipe;
    case InstructionKind::kTranspose:
      return std::string_view(instruction.name) == "Transpose" ? issue.vector : issue.address_lists;
    case InstructionKind::kScalarAccess:
      return issue.element;
    case InstructionKind::kSetFlag:
    case InstructionKind::kWaitFlag:
      return IsQueueCall(instruction.name) ? issue.queue : issue.flag;
    case InstructionKind::kBarrier:
    case InstructionKind::kLock:
    case InstructionKind::kUnlock:
      return issue.flag;
    default:
      if (instruction.operands.empty()) return issue.other;
      return issue.vector + instruction.vector.preludes * (issue.vector + issue.flag);
  }
}

Cost CubeCost(const Instruction& instruction, const Parameters& parameters,
              const Settings& settings) {
  const auto& p = parameters.cube;
  const CubeDetail& cube = instruction.cube;
  if (instruction.kind == InstructionKind::kMmad) {
    const uint64_t k = RoundUp(cube.k, BlockElems(instruction.dtype));
    const uint64_t macs = RoundUp(cube.m, kFractalRows) * RoundUp(cube.n, kFractalRows) * k;
    return {macs / MacsPerCycle(instruction, settings.chip->arch), p.mmad_latency};
  }

  // Each vector core has its own path from the cube.
  uint64_t bytes_by_peer[2] = {};
  Buffer to = Buffer::MAX;
  for (const Operand& operand : instruction.operands) {
    if (operand.access == Access::kRead) continue;
    bytes_by_peer[operand.peer == 1] += BytesIn(operand.region);
    to = operand.buffer;
  }
  const uint64_t bytes = std::max(bytes_by_peer[0], bytes_by_peer[1]);
  if (to == Buffer::BIAS || to == Buffer::FIXBUF) return {bytes / p.table_bytes, p.load_latency};
  if (to != Buffer::L0A && to != Buffer::L0B) return {bytes / p.move_bytes, p.move_latency};

  const bool is_transposing = std::string_view(instruction.name) == "LoadDataWithTranspose";
  const double rate = to == Buffer::L0A ? p.l0a_bytes
                      : is_transposing  ? p.transposed_l0b_bytes
                                        : p.l0b_bytes;
  if (instruction.kind != InstructionKind::kLoad3d) return {bytes / rate, p.load_latency};
  const double narrower_bus_cycles = kFractalBytes / rate - kFractalBytes / p.l0a_bytes;
  return {bytes / kFractalBytes *
              (MeanFractalCycles(cube, p.load_3d_row, settings.pessimistic_load3d) +
               narrower_bus_cycles),
          p.load_3d_latency};
}

}  // namespace ascend_sim::timing
