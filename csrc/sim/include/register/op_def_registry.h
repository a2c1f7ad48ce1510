#pragma once

#include "register/op_def.h"

namespace ascend_sim {

bool AddOperator(const char* op_type, ops::OpDef* (*define)());
bool AddConfig(const char* op_type, const char* soc, ops::OpAICoreConfig (*configure)());

}  // namespace ascend_sim

#define OP_ADD(opType, ...)          \
  static const bool added_##opType = \
      ::ascend_sim::AddOperator(#opType, []() -> ::ops::OpDef* { return new opType(#opType); })

#define REGISTER_OP_AICORE_CONFIG(opType, socVersion, opFunc)      \
  static const bool ASCEND_SIM_PASTE(added_config_, __COUNTER__) = \
      ::ascend_sim::AddConfig(#opType, #socVersion, opFunc)
