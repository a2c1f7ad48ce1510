// The part of the ACL runtime that the simulator implements.
#pragma once

#include "acl/acl_base.h"

// Devices and contexts

enum aclrtRunMode { ACL_DEVICE, ACL_HOST };
enum aclrtLastErrLevel { ACL_RT_THREAD_LEVEL = 0 };

enum aclrtDevAttr {
  ACL_DEV_ATTR_AICORE_CORE_NUM = 101,
  ACL_DEV_ATTR_CUBE_CORE_NUM = 102,
  ACL_DEV_ATTR_VECTOR_CORE_NUM = 201,
  ACL_DEV_ATTR_TOTAL_GLOBAL_MEM_SIZE = 301,
  ACL_DEV_ATTR_L2_CACHE_SIZE = 302,
};

enum aclDeviceInfo {
  ACL_DEVICE_INFO_AI_CORE_NUM = 0,
  ACL_DEVICE_INFO_VECTOR_CORE_NUM = 1,
  ACL_DEVICE_INFO_L2_SIZE = 2,
};

ASCEND_SIM_ACL(aclError, aclrtGetDeviceCount, uint32_t* count);
ASCEND_SIM_ACL(aclError, aclrtSetDevice, int32_t deviceId);
ASCEND_SIM_ACL(aclError, aclrtGetDevice, int32_t* deviceId);
ASCEND_SIM_ACL(aclError, aclrtResetDevice, int32_t deviceId);
ASCEND_SIM_ACL(aclError, aclrtSynchronizeDevice, void);
ASCEND_SIM_ACL(aclError, aclrtSynchronizeDeviceWithTimeout, int32_t timeout);
ASCEND_SIM_ACL(aclError, aclrtGetDeviceInfo, uint32_t deviceId, aclrtDevAttr attr, int64_t* value);
ASCEND_SIM_ACL(aclError, aclGetDeviceCapability, uint32_t deviceId, aclDeviceInfo deviceInfo,
               int64_t* value);
ASCEND_SIM_ACL(aclError, aclrtGetRunMode, aclrtRunMode* runMode);
ASCEND_SIM_ACL(aclError, aclrtDeviceCanAccessPeer, int32_t* canAccessPeer, int32_t deviceId,
               int32_t peerDeviceId);
ASCEND_SIM_ACL(aclError, aclrtDeviceEnablePeerAccess, int32_t peerDeviceId, uint32_t flags);
ASCEND_SIM_ACL(aclError, aclrtCreateContext, aclrtContext* context, int32_t deviceId);
ASCEND_SIM_ACL(aclError, aclrtDestroyContext, aclrtContext context);
ASCEND_SIM_ACL(aclError, aclrtSetCurrentContext, aclrtContext context);
ASCEND_SIM_ACL(aclError, aclrtGetCurrentContext, aclrtContext* context);
ASCEND_SIM_ACL(aclError, aclrtGetLastError, aclrtLastErrLevel level);
ASCEND_SIM_ACL(aclError, aclrtPeekAtLastError, aclrtLastErrLevel level);

// Limits on cores. They advise planners, and bind no launch.

enum aclrtDevResLimitType { ACL_RT_DEV_RES_CUBE_CORE = 0, ACL_RT_DEV_RES_VECTOR_CORE };

ASCEND_SIM_ACL(aclError, aclrtSetDeviceResLimit, int32_t deviceId, aclrtDevResLimitType type,
               uint32_t value);
ASCEND_SIM_ACL(aclError, aclrtGetDeviceResLimit, int32_t deviceId, aclrtDevResLimitType type,
               uint32_t* value);
ASCEND_SIM_ACL(aclError, aclrtResetDeviceResLimit, int32_t deviceId);
ASCEND_SIM_ACL(aclError, aclrtSetStreamResLimit, aclrtStream stream, aclrtDevResLimitType type,
               uint32_t value);
ASCEND_SIM_ACL(aclError, aclrtGetStreamResLimit, aclrtStream stream, aclrtDevResLimitType type,
               uint32_t* value);
ASCEND_SIM_ACL(aclError, aclrtResetStreamResLimit, aclrtStream stream);
ASCEND_SIM_ACL(aclError, aclrtUseStreamResInCurrentThread, aclrtStream stream);
ASCEND_SIM_ACL(aclError, aclrtUnuseStreamResInCurrentThread, aclrtStream stream);
ASCEND_SIM_ACL(aclError, aclrtGetResInCurrentThread, aclrtDevResLimitType type, uint32_t* value);

// Memory

enum aclrtMemcpyKind {
  ACL_MEMCPY_HOST_TO_HOST,
  ACL_MEMCPY_HOST_TO_DEVICE,
  ACL_MEMCPY_DEVICE_TO_HOST,
  ACL_MEMCPY_DEVICE_TO_DEVICE,
  ACL_MEMCPY_DEFAULT,
};

enum aclrtMemMallocPolicy {
  ACL_MEM_MALLOC_HUGE_FIRST,
  ACL_MEM_MALLOC_HUGE_ONLY,
  ACL_MEM_MALLOC_NORMAL_ONLY,
  ACL_MEM_MALLOC_HUGE_FIRST_P2P,
  ACL_MEM_MALLOC_HUGE_ONLY_P2P,
  ACL_MEM_MALLOC_NORMAL_ONLY_P2P,
  ACL_MEM_TYPE_LOW_BAND_WIDTH = 0x0100,
  ACL_MEM_TYPE_HIGH_BAND_WIDTH = 0x1000,
};

enum aclrtMemAttr { ACL_DDR_MEM, ACL_HBM_MEM };

ASCEND_SIM_ACL(aclError, aclrtMalloc, void** devPtr, size_t size, aclrtMemMallocPolicy policy);
ASCEND_SIM_ACL(aclError, aclrtMallocAlign32, void** devPtr, size_t size,
               aclrtMemMallocPolicy policy);
ASCEND_SIM_ACL(aclError, aclrtFree, void* devPtr);
ASCEND_SIM_ACL(aclError, aclrtMallocHost, void** hostPtr, size_t size);
ASCEND_SIM_ACL(aclError, aclrtFreeHost, void* hostPtr);
ASCEND_SIM_ACL(aclError, aclrtGetMemInfo, aclrtMemAttr attr, size_t* free, size_t* total);
ASCEND_SIM_ACL(aclError, aclrtMemcpy, void* dst, size_t destMax, const void* src, size_t count,
               aclrtMemcpyKind kind);
ASCEND_SIM_ACL(aclError, aclrtMemcpyAsync, void* dst, size_t destMax, const void* src, size_t count,
               aclrtMemcpyKind kind, aclrtStream stream);
ASCEND_SIM_ACL(aclError, aclrtMemset, void* devPtr, size_t maxCount, int32_t value, size_t count);
ASCEND_SIM_ACL(aclError, aclrtMemsetAsync, void* devPtr, size_t maxCount, int32_t value,
               size_t count, aclrtStream stream);

// Streams and events

#define ACL_STREAM_FAST_LAUNCH 0x1U
#define ACL_STREAM_FAST_SYNC 0x2U
#define ACL_EVENT_SYNC 0x1U
#define ACL_EVENT_CAPTURE_STREAM_PROGRESS 0x2U
#define ACL_EVENT_TIME_LINE 0x8U

using aclrtHostFunc = void (*)(void* args);

enum aclrtStreamStatus { ACL_STREAM_STATUS_COMPLETE = 0, ACL_STREAM_STATUS_NOT_READY = 1 };

enum aclrtEventRecordedStatus {
  ACL_EVENT_RECORDED_STATUS_NOT_READY = 0,
  ACL_EVENT_RECORDED_STATUS_COMPLETE = 1,
};

ASCEND_SIM_ACL(aclError, aclrtCreateStream, aclrtStream* stream);
ASCEND_SIM_ACL(aclError, aclrtCreateStreamWithConfig, aclrtStream* stream, uint32_t priority,
               uint32_t flag);
ASCEND_SIM_ACL(aclError, aclrtDestroyStream, aclrtStream stream);
ASCEND_SIM_ACL(aclError, aclrtDestroyStreamForce, aclrtStream stream);
ASCEND_SIM_ACL(aclError, aclrtSynchronizeStream, aclrtStream stream);
ASCEND_SIM_ACL(aclError, aclrtSynchronizeStreamWithTimeout, aclrtStream stream, int32_t timeout);
ASCEND_SIM_ACL(aclError, aclrtStreamQuery, aclrtStream stream, aclrtStreamStatus* status);
ASCEND_SIM_ACL(aclError, aclrtStreamGetId, aclrtStream stream, int32_t* streamId);
ASCEND_SIM_ACL(aclError, aclrtStreamWaitEvent, aclrtStream stream, aclrtEvent event);
ASCEND_SIM_ACL(aclError, aclrtLaunchHostFunc, aclrtStream stream, aclrtHostFunc fn, void* args);
ASCEND_SIM_ACL(aclError, aclrtCreateEvent, aclrtEvent* event);
ASCEND_SIM_ACL(aclError, aclrtCreateEventWithFlag, aclrtEvent* event, uint32_t flag);
ASCEND_SIM_ACL(aclError, aclrtCreateEventExWithFlag, aclrtEvent* event, uint32_t flag);
ASCEND_SIM_ACL(aclError, aclrtDestroyEvent, aclrtEvent event);
ASCEND_SIM_ACL(aclError, aclrtRecordEvent, aclrtEvent event, aclrtStream stream);
ASCEND_SIM_ACL(aclError, aclrtResetEvent, aclrtEvent event, aclrtStream stream);
ASCEND_SIM_ACL(aclError, aclrtQueryEventStatus, aclrtEvent event, aclrtEventRecordedStatus* status);
ASCEND_SIM_ACL(aclError, aclrtSynchronizeEvent, aclrtEvent event);
ASCEND_SIM_ACL(aclError, aclrtEventElapsedTime, float* ms, aclrtEvent startEvent,
               aclrtEvent endEvent);

// Graph capture

enum aclmdlRICaptureMode {
  ACL_MODEL_RI_CAPTURE_MODE_GLOBAL = 0,
  ACL_MODEL_RI_CAPTURE_MODE_THREAD_LOCAL,
  ACL_MODEL_RI_CAPTURE_MODE_RELAXED,
};

enum aclmdlRICaptureStatus {
  ACL_MODEL_RI_CAPTURE_STATUS_NONE = 0,
  ACL_MODEL_RI_CAPTURE_STATUS_ACTIVE,
  ACL_MODEL_RI_CAPTURE_STATUS_INVALIDATED,
};

ASCEND_SIM_ACL(aclError, aclmdlRICaptureBegin, aclrtStream stream, aclmdlRICaptureMode mode);
ASCEND_SIM_ACL(aclError, aclmdlRICaptureGetInfo, aclrtStream stream, aclmdlRICaptureStatus* status,
               aclmdlRI* modelRI);
ASCEND_SIM_ACL(aclError, aclmdlRICaptureThreadExchangeMode, aclmdlRICaptureMode* mode);
ASCEND_SIM_ACL(aclError, aclmdlRICaptureEnd, aclrtStream stream, aclmdlRI* modelRI);
ASCEND_SIM_ACL(aclError, aclmdlRIExecuteAsync, aclmdlRI modelRI, aclrtStream stream);
ASCEND_SIM_ACL(aclError, aclmdlRIDestroy, aclmdlRI modelRI);
