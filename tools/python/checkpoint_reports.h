// What a Checkpoint's methods return to Python.
#pragma once

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/vector.h>

#include "linsparse/files/checkpoint_reports.h"
#include "python/report.h"

LINSPARSE_REPORT(std::vector<linsparse::files::LayerInfo>, "list[linsparse._report.Fields]");
LINSPARSE_REPORT(linsparse::files::Inspection, "linsparse._report.Inspection");
LINSPARSE_REPORT(linsparse::files::Verification, "linsparse._report.Verification");
LINSPARSE_REPORT(linsparse::files::Conversion, "linsparse._report.Conversion");
