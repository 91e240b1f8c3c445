#include "cann/device/failure.h"

#include <array>
#include <cstdio>
#include <new>

#include "atb/types.h"
#include "support/printable.h"

namespace linsparse::cann {
namespace {

/// Each interface's status for the failures that they share.
struct Statuses {
  int invalid_argument;
  int out_of_memory;
  int internal_error;
};

Statuses statuses_of(Interface interface) {
  if (interface == Interface::atb) {
    return {::atb::ERROR_INVALID_PARAM, ::atb::ERROR_OUT_OF_HOST_MEMORY,
            ::atb::ERROR_INTERNAL_ERROR};
  }
  return {interface == Interface::aclnn ? kAclnnInvalidArgument : ACL_ERROR_RT_PARAM_INVALID,
          ACL_ERROR_RT_MEMORY_ALLOCATION, ACL_ERROR_FAILURE};
}

// Plain arrays, because a program's static destructors may call us after this thread's own ran.
using Texts = std::array<char, 4096>;
thread_local Texts recent_errors;
thread_local Texts taken_errors;

std::string line_for(std::string_view call, const Failure& failure) {
  return printable(text("{}: {}", call, failure.what()));
}

}  // namespace

Failure current_failure(Interface interface) {
  const Statuses statuses = statuses_of(interface);
  const bool is_atb = interface == Interface::atb;
  try {
    throw;
  } catch (const DeviceFailure& failure) {
    if (failure.status() == ACL_ERROR_RT_PARAM_INVALID) {
      return {statuses.invalid_argument, failure.what()};
    }
    return {is_atb ? ::atb::ERROR_RT_FAIL : failure.status(), failure.what()};
  } catch (const Failure& failure) {
    return failure;
  } catch (const Error& error) {  // The operator's checks of shapes carry ATB's statuses.
    return {is_atb ? static_cast<int>(error.status()) : statuses.invalid_argument, error.what()};
  } catch (const std::bad_alloc&) {
    return {statuses.out_of_memory, "the host is out of memory"};
  } catch (const std::exception& exception) {
    return {statuses.internal_error, text("an exception was thrown: {}", exception.what())};
  } catch (...) {
    return {statuses.internal_error, "an exception was thrown"};
  }
}

int remember(std::string_view call, const Failure& failure) {
  std::string texts = line_for(call, failure);
  if (recent_errors[0] != '\0') texts += text("\n{}", recent_errors.data());
  // The oldest lines make room.
  constexpr std::size_t kLongest = Texts().size() - 1;
  if (texts.size() > kLongest) texts.resize(std::min(texts.rfind('\n', kLongest), kLongest));
  recent_errors[texts.copy(recent_errors.data(), kLongest)] = '\0';
  return failure.status();
}

int report(std::string_view call, const Failure& failure) {
  // One write, so that the lines of several threads do not mix.
  std::fputs(text("linsparse: {}\n", line_for(call, failure)).c_str(), stderr);
  return remember(call, failure);
}

const char* take_recent_errors() {
  if (recent_errors[0] == '\0') return nullptr;
  taken_errors = recent_errors;
  recent_errors[0] = '\0';
  return taken_errors.data();
}

}  // namespace linsparse::cann
