// What comparing, checking and replaying return to Python.
#pragma once

#include "linsparse/files/results.h"
#include "python/report.h"

LINSPARSE_REPORT(linsparse::Comparison, "linsparse._report.Comparison");
LINSPARSE_REPORT(linsparse::Finding, "linsparse._report.Finding");
LINSPARSE_REPORT(linsparse::files::Results, "linsparse._report.Results");
