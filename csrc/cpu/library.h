// The functions that ascend_ops/_cpu calls. They are private to the package.
#ifndef ASCEND_OPS_CPU_LIBRARY_H_
#define ASCEND_OPS_CPU_LIBRARY_H_

#include "cpu/kernels.h"

#define ASCEND_OPS_EXPORT extern "C" __attribute__((visibility("default")))

namespace ascend_ops::cpu {

// The name of the index-th best instruction set that this machine runs, or null past the last.
ASCEND_OPS_EXPORT const char* ascend_cpu_instruction_set(int index);
ASCEND_OPS_EXPORT int ascend_cpu_selected();
ASCEND_OPS_EXPORT void ascend_cpu_select(int index);

ASCEND_OPS_EXPORT void ascend_cpu_add(const AddCall* call);

// These two return false, with the output untouched, if there is no memory for scratch.
ASCEND_OPS_EXPORT bool ascend_cpu_transpose(const TransposeCall* call);
ASCEND_OPS_EXPORT bool ascend_cpu_conv2d_maxpool(const ConvCall* call);

// The call's plan as JSON, valid until this thread asks again.
ASCEND_OPS_EXPORT const char* ascend_cpu_describe_conv2d_maxpool(const ConvCall* call);

}  // namespace ascend_ops::cpu

#endif  // ASCEND_OPS_CPU_LIBRARY_H_
