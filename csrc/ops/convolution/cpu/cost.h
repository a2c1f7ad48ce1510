// Rough cycle counts for the planner. They rank plans, and predict nothing.
#pragma once

#include "ops/convolution/cpu/plan.h"

namespace ascend_ops::cpu {

// One thread's time for the plan's method, whatever the split.
double MethodCycles(const ConvProblem& problem, const Machine& machine, const Plan& plan);

// Whether the activations outweigh the weights, so that workers do best to keep to their own rows.
bool PrefersBoxesFirst(const ConvProblem& problem, const Plan& plan);

// The time until the last worker ends.
double SplitCycles(const ConvProblem& problem, const Machine& machine, const Plan& plan);

// The transformed inputs and products of one Winograd tile.
int64_t WinogradTileBytes(const ConvProblem& problem, const Plan& plan);

}  // namespace ascend_ops::cpu
