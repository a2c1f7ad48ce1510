// Reads a run's settings from text. run.h lists the variables and the options.
#pragma once

#include <string_view>

#include "sim/run.h"

namespace ascend_sim {

// False for an unknown name or a bad value.
bool ApplyOption(Settings& settings, std::string_view name, const char* text);

// Ends the process, with a message, if a variable has a bad value.
Settings SettingsFromEnvironment();

}  // namespace ascend_sim
