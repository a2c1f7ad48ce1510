#pragma once

#include "exe_graph/runtime/tiling_context.h"
#include "exe_graph/runtime/tiling_parse_context.h"
#include "op_common/log/log.h"
#include "tiling/platform/platform_ascendc.h"

namespace Ops::Base {

using AnyContext = const gert::ExtendedKernelContext*;

uint32_t GetAivCoreNum(AnyContext context);
uint32_t GetAicCoreNum(AnyContext context);
uint32_t GetUbSize(AnyContext context);
uint32_t GetWorkspaceSize(AnyContext context);
inline uint32_t GetUbBlockSize(AnyContext) { return 32; }
inline uint32_t GetVRegSize(AnyContext) { return 256; }
inline uint32_t GetCacheLineSize(AnyContext) { return 256; }

}  // namespace Ops::Base
