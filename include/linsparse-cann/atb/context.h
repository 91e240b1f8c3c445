// ATB's context, which names the stream that operations queue their work on.
#pragma once

#include "atb/types.h"

// ATB's types hold a std::string, whose layout depends on this macro. With the tag, a program that
// sets it differently from the library fails to link, where it would otherwise crash.
#if defined(_GLIBCXX_USE_CXX11_ABI) && _GLIBCXX_USE_CXX11_ABI
#define LINSPARSE_CANN_STRING_ABI __attribute__((abi_tag("cxx11")))
#else
#define LINSPARSE_CANN_STRING_ABI
#endif

namespace atb {

class Context {
 public:
  virtual ~Context() = default;
  virtual Status SetExecuteStream(aclrtStream stream) = 0;
  /// Null until it is set.
  virtual aclrtStream GetExecuteStream() const = 0;
};

/// Needs a current device, as from `aclrtSetDevice`.
LINSPARSE_CANN_STRING_ABI Status CreateContext(Context** context);
Status DestroyContext(Context* context);

}  // namespace atb
