// How a failure travels: as an exception up to the function that the program called, and from
// there as a status, a text for aclGetRecentErrMsg, and a line on standard error.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

#include "acl/acl.h"
#include "support/text.h"

namespace linsparse::cann {

constexpr int kAclnnNullArgument = 161001;
constexpr int kAclnnInvalidArgument = 161002;

/// Its status is returned to the program as it is.
class Failure : public std::runtime_error {
 public:
  Failure(int status, const std::string& message) : std::runtime_error(message), status_(status) {}
  int status() const { return status_; }

 private:
  int status_;
};

/// Its status is AscendCL's, which aclnn and ATB translate into their own.
class DeviceFailure : public Failure {
 public:
  using Failure::Failure;
};

/// Throws for a mistake that a card would not report.
[[noreturn]] inline void mistake(const std::string& message) {
  throw DeviceFailure(ACL_ERROR_RT_PARAM_INVALID, message);
}

inline void require_pointer(const void* pointer, std::string_view name,
                            int status = ACL_ERROR_INVALID_PARAM) {
  if (pointer == nullptr) throw Failure(status, text("{} is null", name));
}

enum class Interface { ascendcl, aclnn, atb };

/// The exception that is being handled, with the status that `interface` has for it.
Failure current_failure(Interface interface);

/// Keeps the text for aclGetRecentErrMsg, and returns the status. This alone suits an answer that
/// a correct program may ask for, such as that no device is set.
int remember(std::string_view call, const Failure& failure);

/// The same, and prints the text.
int report(std::string_view call, const Failure& failure);

/// This thread's texts, newest first, or null. Clears them.
const char* take_recent_errors();

/// Runs the body of the function `call`, and returns its status.
template <class Body>
int guarded(Interface interface, std::string_view call, const Body& body) {
  try {
    body();
    return 0;
  } catch (...) {
    return report(call, current_failure(interface));
  }
}

}  // namespace linsparse::cann
