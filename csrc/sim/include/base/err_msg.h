// How an operator adds to what aclGetRecentErrMsg returns.
#pragma once

#include <cstdint>

#include "ascend_sim/acl_symbol.h"

namespace error_message {

// Returns -1, and reports nothing, if the message has 1024 bytes or more.
int32_t ReportUserDefinedErrMsg(const char* error_code, const char* format, ...)
    ASCEND_SIM_SYMBOL(ReportUserDefinedErrMsg) __attribute__((format(printf, 2, 3), weak));

}  // namespace error_message

// Its callers also log the message, which is where load_project finds it.
#define REPORT_INNER_ERR_MSG(error_code, ...) ((void)0)
