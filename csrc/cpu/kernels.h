// What each instruction set's build of the kernels provides.
#ifndef ASCEND_OPS_CPU_KERNELS_H_
#define ASCEND_OPS_CPU_KERNELS_H_

#include <string>

namespace ascend_ops::cpu {

struct AddCall;
struct ConvCall;
struct TransposeCall;

struct Kernels {
  void (*add)(const AddCall&);
  void (*transpose)(const TransposeCall&);
  void (*conv2d_maxpool)(const ConvCall&);
  std::string (*describe_conv2d_maxpool)(const ConvCall&);
};

#if defined(ASCEND_OPS_ISA)
namespace ASCEND_OPS_ISA {
void Add(const AddCall& call);
void Transpose(const TransposeCall& call);
void Conv2dMaxPool(const ConvCall& call);
std::string DescribeConv2dMaxPool(const ConvCall& call);
}  // namespace ASCEND_OPS_ISA
#endif

}  // namespace ascend_ops::cpu

#endif  // ASCEND_OPS_CPU_KERNELS_H_
