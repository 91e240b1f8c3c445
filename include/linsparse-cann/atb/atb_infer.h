// ATB on a CPU: LinearSparse, the operations around it, and graphs. This is linsparse's emulation
// of a subset of the vendor's header of this name; docs/cann.md describes it.
#pragma once

#include "atb/context.h"
#include "atb/infer_op_params.h"
#include "atb/operation.h"
#include "atb/svector.h"
#include "atb/types.h"
#include "atb/utils.h"
