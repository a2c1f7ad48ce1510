#include <map>

#include "sim/check/checkers.h"

namespace ascend_sim {
namespace {

struct BarrierLaunch {
  uint32_t task;
  int64_t cube_cores;
  int64_t vector_cores;
  std::string place;
};

auto& latest_by_stream = *new std::map<uint32_t, BarrierLaunch>;

class BarrierChecker final : public Observer {
 public:
  BarrierChecker(const Launch& launch, StreamTask task, const ascend_ops::Chip& chip,
                 Findings& findings)
      : launch_(launch),
        task_(task),
        chip_(chip),
        findings_(findings),
        is_settled_(launch.kernel.is_batch_scheduled) {}

  void OnInstruction(const Instruction& now) override {
    if (is_settled_ || now.kind != InstructionKind::kCrossCoreSet || now.sync.mode != 0) return;
    is_settled_ = true;
    const Kernel& kernel = launch_.kernel;
    const BarrierLaunch own{task_.number, launch_.block_dim * kernel.cube_cores,
                            launch_.block_dim * (kernel.cube_cores ? kernel.vector_cores : 1),
                            Text(now.site)};
    for (const auto& [stream, other] : latest_by_stream) {
      const bool both_fit = own.cube_cores + other.cube_cores <= chip_.cube_cores &&
                            own.vector_cores + other.vector_cores <= chip_.vector_cores;
      if (both_fit || task_.stream.order.Knows(stream, other.task)) continue;
      findings_.AddOnce(
          FindingKind::kDeadlock, now, "this barrier and the one at ", other.place,
          " on another stream can wait for each other's cores, as the chip cannot "
          "hold both kernels. Order the streams, or declare the kernels __schedmode__(1)");
    }
    latest_by_stream[task_.stream.id] = own;
  }

 private:
  const Launch& launch_;
  StreamTask task_;
  const ascend_ops::Chip& chip_;
  Findings& findings_;
  bool is_settled_;
};

}  // namespace

std::unique_ptr<Observer> MakeBarrierChecker(const Launch& launch, StreamTask task,
                                             const ascend_ops::Chip& chip, Findings& findings) {
  return std::make_unique<BarrierChecker>(launch, task, chip, findings);
}

}  // namespace ascend_sim
