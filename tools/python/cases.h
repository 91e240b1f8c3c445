// What Python knows as a `Case`.
#pragma once

#include <utility>

#include "linsparse/cases.h"

namespace linsparse::python {

/// Python's arrays are views of a copy, so that a backend which writes to them is found out.
struct LentCase {
  explicit LentCase(Case made) : original(std::move(made)), lent(original) {}

  Case original;
  Case lent;
};

}  // namespace linsparse::python
