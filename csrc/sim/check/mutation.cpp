#include "sim/check/mutation.h"

#include <map>
#include <set>

#include "sim/base/text.h"

namespace ascend_sim {
namespace {

auto& chosen = *new std::optional<std::string>;
auto& listed = *new std::set<std::string>;

std::string NameOf(const char* way, const char* kernel, const Instruction& at) {
  const bool is_flag =
      at.kind == InstructionKind::kSetFlag || at.kind == InstructionKind::kWaitFlag;
  return Text(way, " ", kernel, " ", at.core.is_cube ? "AIC " : "AIV ", at.name, "<",
              is_flag ? EventName(at.sync.source, at.sync.destination) : Name(at.pipe), "> ",
              at.site);
}

class Mutator final : public Observer {
 public:
  Mutator(const char* kernel, std::unique_ptr<Observer> checker)
      : kernel_(kernel), checker_(std::move(checker)) {}

  void OnCoreStart(const CoreId& core) override {
    waits_[core.slot].clear();
    checker_->OnCoreStart(core);
  }
  void OnCoreEnd(const CoreId& core) override { checker_->OnCoreEnd(core); }
  void OnStop() override { checker_->OnStop(); }
  void OnLaunchEnd(LaunchRecord& record) override { checker_->OnLaunchEnd(record); }

  void OnInstruction(const Instruction& now) override {
    // A wait that no work follows is there only to clear its flag: `remove` covers that.
    std::set<std::string>& waits = waits_[now.core.slot];
    if (!now.operands.empty()) {
      listed.insert(waits.begin(), waits.end());
      waits.clear();
    }
    const bool is_wait =
        now.kind == InstructionKind::kWaitFlag || now.kind == InstructionKind::kCrossCoreWait;
    if (!is_wait && now.kind != InstructionKind::kBarrier && !now.cube.unit_flag)
      return checker_->OnInstruction(now);
    const std::string name = NameOf("unorder", kernel_, now);
    (is_wait ? waits : listed).insert(name);
    if (name != *chosen) return checker_->OnInstruction(now);
    if (!now.cube.unit_flag) return;
    Instruction without_flag = now;
    without_flag.cube.unit_flag = 0;
    checker_->OnInstruction(without_flag);
  }

 private:
  const char* kernel_;
  std::unique_ptr<Observer> checker_;
  std::map<int, std::set<std::string>> waits_;  // by slot
};

}  // namespace

void ChooseMutant(std::optional<std::string> name) {
  chosen = std::move(name);
  listed.clear();
}

std::string ListedMutants() {
  std::string lines;
  for (const std::string& name : listed) lines += name + '\n';
  return lines;
}

bool IsRemoved(const char* kernel, const Instruction& instruction) {
  return chosen && *listed.insert(NameOf("remove", kernel, instruction)).first == *chosen;
}

std::unique_ptr<Observer> Mutate(const char* kernel, std::unique_ptr<Observer> checker) {
  if (!chosen) return checker;
  return std::make_unique<Mutator>(kernel, std::move(checker));
}

}  // namespace ascend_sim
