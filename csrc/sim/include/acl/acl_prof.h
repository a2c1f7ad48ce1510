// Marks for the vendor's profiler, which does not run here. None changes a result.
#pragma once

#include "acl/acl_base.h"

#define ACL_PROF_TENSOR_DATA_SHAPE_LEN 8
#define ACL_PROF_EVENT_ATTR_VERSION 1

enum { ACL_PROF_MESSAGE_TYPE_TENSOR_INFO };

struct aclprofTensor {
  uint32_t type, format, dataType, shapeDim, shape[ACL_PROF_TENSOR_DATA_SHAPE_LEN];
};

struct aclprofTensorInfo {
  uint64_t opNameId, opTypeId;
  uint32_t resv, tensorNum, kernelType, blockNums;
  void* stream;
  aclprofTensor* tensors;
};

struct aclprofEventAttributes {
  uint16_t version, size;
  uint32_t messageType;
  union Message {
    aclprofTensorInfo* tensorInfo;
  } message;
};

inline uint64_t aclprofStr2Id(const char* message) {
  uint64_t hash = 0;
  while (*message) hash = 131 * hash + *message++;
  return hash;
}
inline aclError aclprofRangePushEx(aclprofEventAttributes*) { return ACL_SUCCESS; }
inline aclError aclprofRangePop() { return ACL_SUCCESS; }
inline aclError aclprofMarkEx(const char*, size_t, aclrtStream) { return ACL_SUCCESS; }
