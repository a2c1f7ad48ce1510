// The operators that a program has registered.
#pragma once

#include <string>

#include "sim/include/register/op_def_registry.h"

namespace ascend_sim {

struct Definitions {
  // Runs every definition, which also registers the functions that it names, and returns them all.
  static std::string Describe();

  static std::string Describe(const std::string& type, ops::OpDef& definition);
  static std::string Describe(const ops::OpAICoreConfig& config);
  static JsonObject WithParameters(JsonObject object, const Parameters& parameters);
  template <typename T>
  static std::string Describe(const std::list<std::pair<std::string, T>>& named);
};

}  // namespace ascend_sim
