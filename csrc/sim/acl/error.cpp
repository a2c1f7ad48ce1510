#include "sim/acl/error.h"

#include <utility>

namespace {

// Exit handlers call ACL after the main thread's thread-locals have been destroyed, so these have
// no destructors.
thread_local aclError last_code = ACL_SUCCESS;
thread_local char last_message[4096];
thread_local bool message_is_unread = false;

}  // namespace

aclError ascend_sim::acl::Fail(aclError code, std::string message) {
  last_message[message.copy(last_message, sizeof(last_message) - 1)] = '\0';
  message_is_unread = true;
  return last_code = code;
}

const char* aclGetRecentErrMsg() {
  return std::exchange(message_is_unread, false) ? last_message : nullptr;
}

aclError aclrtGetLastError(aclrtLastErrLevel) { return std::exchange(last_code, ACL_SUCCESS); }

aclError aclrtPeekAtLastError(aclrtLastErrLevel) { return last_code; }
