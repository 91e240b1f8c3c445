// The parts of the extension module. Each adds its own functions and classes.
#pragma once

#include "python/annotations.h"

namespace linsparse::python {

void bind_numerics(nb::module_& module);
void bind_operator(nb::module_& module);
void bind_layer(nb::module_& module);
void bind_half_layer(nb::module_& module);
void bind_codec(nb::module_& module);
void bind_checkpoint(nb::module_& module);
void bind_reference(nb::module_& module);
void bind_reports(nb::module_& module);
void bind_compare(nb::module_& module);
void bind_cases(nb::module_& module);
void bind_folders(nb::module_& module);
void bind_files(nb::module_& module);
void bind_transformer(nb::module_& module);

}  // namespace linsparse::python
