#pragma once

#include "python/annotations.h"

namespace linsparse::python {

void bind_checkpoint_reports(nb::module_& module);

}  // namespace linsparse::python
