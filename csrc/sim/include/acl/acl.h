// What a host program includes to use ACL.
#pragma once

#include "acl/acl_rt.h"

ASCEND_SIM_ACL(aclError, aclInit, const char* configPath);
ASCEND_SIM_ACL(aclError, aclFinalize, void);
ASCEND_SIM_ACL(const char*, aclGetRecentErrMsg, void);
