#include "sim/device/run.h"

#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <set>
#include <vector>

#include "sim/base/text.h"
#include "sim/timing/model.h"
#include "sim/timing/report.h"

namespace ascend_sim {
namespace {

constexpr int kExitAfterFinding = 1;

struct Finding {
  FindingKind kind;
  std::string message;
};

struct RunState {
  Settings settings;
  std::vector<LaunchRecord> launches;
  std::vector<Finding> findings;
  std::vector<Finding> warnings = {};
  std::set<std::string> warned_of = {};
  std::shared_ptr<timing::Timeline> timeline = {};
};

const char* Name(FindingKind kind) {
  static constexpr const char* kNames[] = {"race",          "out-of-bounds", "capacity",
                                           "misaligned",    "uninitialized", "deadlock",
                                           "unpaired-flag", "bad-parameter", "unsupported"};
  return kNames[static_cast<int>(kind)];
}

Settings FirstSettings() {
  const Settings settings = SettingsFromEnvironment();
  if (timing::ParametersOf(*settings.chip, settings.parameters)) return settings;
  RefuseVariable("ASCEND_OPS_SIM_PARAMETERS",
                 "NAME=NUMBER,... within the timing model's names and limits");
}

struct Runs {
  std::mutex mutex;
  std::vector<RunState> stack{{FirstSettings(), {}, {}}};
  std::string report_path;
  bool is_report_directory = false;
};

// Never destroyed: other libraries' exit handlers may still launch.
Runs& AllRuns() {
  static Runs* runs = new Runs;
  return *runs;
}

template <typename Function>
auto WithCurrentRun(Function function) {
  std::lock_guard lock(AllRuns().mutex);
  return function(AllRuns().stack.back());
}

std::string Json(const std::vector<Finding>& findings) {
  std::string json;
  for (const Finding& finding : findings) {
    json += Text(json.empty() ? "" : ",", "\n  {\"kind\": \"", Name(finding.kind),
                 "\", \"message\": ", JsonString(finding.message), "}");
  }
  return Text("[", json, "]");
}

std::string Json(const RunState& run) {
  std::string json = Text("{\"soc\": ", JsonString(run.settings.chip->name),
                          ",\n \"chip\": ", timing::ChipJson(run.settings), ",\n \"launches\": [");
  const char* separator = "\n  ";
  for (const LaunchRecord& launch : run.launches) {
    json += Text(separator, "{\"kernel\": ", JsonString(launch.kernel),
                 ", \"block_dim\": ", launch.block_dim, ", \"instructions\": ", launch.instructions,
                 ", \"sustained_us\": ",
                 launch.sustained_us ? timing::Number(launch.sustained_us()) : "null", ", ",
                 launch.timing_json.empty() ? timing::UntimedJson("a finding stopped the launch")
                                            : launch.timing_json,
                 "}");
    separator = ",\n  ";
  }
  return Text(json, "],\n \"findings\": ", Json(run.findings),
              ",\n \"warnings\": ", Json(run.warnings), "}\n");
}

bool WriteReport(const Runs& runs) {
  if (runs.report_path.empty()) return true;
  const std::string path =
      runs.is_report_directory ? Text(runs.report_path, "/", getpid(), ".json") : runs.report_path;
  std::FILE* file = std::fopen(path.c_str(), "w");
  if (file) {
    const bool written = std::fputs(Json(runs.stack.front()).c_str(), file) >= 0;
    if (std::fclose(file) == 0 && written) return true;
  }
  std::fprintf(stderr, "cannot write the report %s: %s\n", path.c_str(), std::strerror(errno));
  return false;
}

void FinishProcess(int status, void*) {
  const Runs& runs = AllRuns();
  const bool written = WriteReport(runs);
  if (status == 0 && (!written || !runs.stack.front().findings.empty())) {
    std::fflush(nullptr);
    std::_Exit(kExitAfterFinding);
  }
}

// A forked child answers for its own launches only.
void StartChild() {
  Runs& runs = AllRuns();
  runs.stack.front().launches.clear();
  runs.stack.front().findings.clear();
  runs.stack.front().warnings.clear();
  if (!runs.is_report_directory) runs.report_path.clear();
}

__attribute__((constructor)) void StartProcess() {
  if (const char* path = std::getenv("ASCEND_OPS_SIM_REPORT")) {
    struct stat status;
    AllRuns().report_path = path;
    AllRuns().is_report_directory = stat(path, &status) == 0 && S_ISDIR(status.st_mode);
  }
  pthread_atfork(nullptr, nullptr, StartChild);
  on_exit(FinishProcess, nullptr);
}

}  // namespace

void BeginRun(const Settings& settings) {
  std::lock_guard lock(AllRuns().mutex);
  AllRuns().stack.push_back({settings, {}, {}});
}

void EndRun() {
  std::lock_guard lock(AllRuns().mutex);
  if (AllRuns().stack.size() > 1) AllRuns().stack.pop_back();
}

Settings CurrentSettings() {
  return WithCurrentRun([](RunState& run) { return run.settings; });
}

bool SetOption(std::string_view name, const char* value) {
  if (name == "parameters" && !timing::ParametersOf(*CurrentSettings().chip, value)) return false;
  return WithCurrentRun([&](RunState& run) { return ApplyOption(run.settings, name, value); });
}

std::shared_ptr<timing::Timeline> CurrentTimeline() {
  return WithCurrentRun([](RunState& run) {
    if (!run.timeline) run.timeline = std::make_shared<timing::Timeline>(run.settings);
    return run.timeline;
  });
}

void ForgetInL2(const Allocation* allocation) {
  std::lock_guard lock(AllRuns().mutex);
  for (RunState& run : AllRuns().stack) {
    if (run.timeline) run.timeline->memory.Forget(allocation);
  }
}

void RecordLaunch(LaunchRecord launch) {
  WithCurrentRun([&](RunState& run) { run.launches.push_back(std::move(launch)); });
}

void RecordFinding(FindingKind kind, std::string message) {
  WithCurrentRun([&](RunState& run) {
    run.findings.push_back({kind, std::move(message)});
    if (AllRuns().stack.size() > 1) return;
    std::fflush(stdout);
    std::fprintf(stderr, "%s: %s\n", Name(kind), run.findings.back().message.c_str());
    // A program may well crash on a faulty kernel's results, and then no exit handler runs.
    if (run.findings.size() == 1) WriteReport(AllRuns());
  });
}

void RecordWarning(FindingKind kind, const std::string& key, std::string message) {
  WithCurrentRun([&](RunState& run) {
    if (!run.warned_of.insert(key).second) return;
    run.warnings.push_back({kind, std::move(message)});
    if (AllRuns().stack.size() > 1) return;
    std::fflush(stdout);
    std::fprintf(stderr, "warning: %s: %s\n", Name(kind), run.warnings.back().message.c_str());
  });
}

uint64_t FindingCount() {
  return WithCurrentRun([](RunState& run) { return run.findings.size(); });
}

std::string LastFinding() {
  return WithCurrentRun([](RunState& run) {
    if (run.findings.empty()) return std::string();
    return Text(Name(run.findings.back().kind), ": ", run.findings.back().message);
  });
}

std::string TakeReportJson() {
  return WithCurrentRun([](RunState& run) {
    std::string json = Json(run);
    run.launches.clear();
    run.findings.clear();
    run.warnings.clear();
    return json;
  });
}

}  // namespace ascend_sim
