#include "sim/base/options.h"

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <optional>

#include "sim/base/text.h"

namespace ascend_sim {
namespace {

constexpr int kExitBadEnvironment = 2;
constexpr long kMostSlices = 20'000'000;
constexpr int kMostSeconds = 1'000'000;

bool EnvironmentFlag(const char* name, bool otherwise) {
  const char* value = std::getenv(name);
  return value && *value ? std::strcmp(value, "0") != 0 : otherwise;
}

std::optional<long> WholeNumber(const char* text, long most) {
  char* end = nullptr;
  const long number = std::strtol(text, &end, 10);
  if (end == text || *end || number < 0 || number > most) return std::nullopt;
  return number;
}

void ApplyVariable(Settings& settings, const char* variable, const char* option,
                   const std::string& rule) {
  const char* value = std::getenv(variable);
  if (value && *value && !ApplyOption(settings, option, value)) RefuseVariable(variable, rule);
}

}  // namespace

void RefuseVariable(const char* variable, const std::string& rule) {
  std::fprintf(stderr, "%s is '%s', not %s\n", variable, std::getenv(variable), rule.c_str());
  std::_Exit(kExitBadEnvironment);
}

bool ApplyOption(Settings& settings, std::string_view name, const char* text) {
  const std::string_view value = text;
  if (name == "profile") {
    settings.profile = value != "0";
  } else if (name == "strict") {
    settings.strict = value != "0";
  } else if (name == "load3d" && (value == "table" || value == "pessimistic")) {
    settings.pessimistic_load3d = value == "pessimistic";
  } else if (name == "slices" && WholeNumber(text, kMostSlices)) {
    settings.most_slices = *WholeNumber(text, kMostSlices);
  } else if (name == "parameters") {
    settings.parameters = value;
  } else {
    return false;
  }
  return true;
}

Settings SettingsFromEnvironment() {
  Settings settings;
  if (const char* soc = std::getenv("ASCEND_OPS_SIM_SOC"); soc && *soc) {
    settings.chip = ascend_ops::FindChip(soc);
    if (!settings.chip) {
      std::fprintf(stderr, "ASCEND_OPS_SIM_SOC is '%s', which is not a known chip\n", soc);
      std::_Exit(kExitBadEnvironment);
    }
  }
  settings.check = EnvironmentFlag("ASCEND_OPS_SIM_CHECK", settings.check);
  settings.strict = EnvironmentFlag("ASCEND_OPS_SIM_STRICT", settings.strict);
  settings.compute = EnvironmentFlag("ASCEND_OPS_SIM_COMPUTE", settings.compute);
  if (const char* timeout = std::getenv("ASCEND_OPS_SIM_TIMEOUT"); timeout && *timeout) {
    const std::optional<long> seconds = WholeNumber(timeout, kMostSeconds);
    if (!seconds)
      RefuseVariable("ASCEND_OPS_SIM_TIMEOUT",
                     Text("a whole number of seconds up to ", kMostSeconds));
    settings.core_timeout_s = *seconds;
  }
  settings.profile = EnvironmentFlag("ASCEND_OPS_SIM_PROFILE", settings.profile);
  ApplyVariable(settings, "ASCEND_OPS_SIM_SLICES", "slices",
                Text("a whole number up to ", kMostSlices));
  ApplyVariable(settings, "ASCEND_OPS_SIM_LOAD3D", "load3d", "table or pessimistic");
  ApplyVariable(settings, "ASCEND_OPS_SIM_PARAMETERS", "parameters", "");
  return settings;
}

}  // namespace ascend_sim
