// Everything in `linsparse::files`. docs/files.md is the guide.
#pragma once

#include "linsparse/files/case_folders.h"
#include "linsparse/files/checkpoint.h"
#include "linsparse/files/checkpoint_reports.h"
#include "linsparse/files/dump.h"
#include "linsparse/files/operands.h"
#include "linsparse/files/progress.h"
#include "linsparse/files/results.h"
#include "linsparse/files/safetensors.h"
#include "linsparse/files/tensor.h"
#include "linsparse/files/tensor_files.h"
#include "linsparse/files/weights.h"
