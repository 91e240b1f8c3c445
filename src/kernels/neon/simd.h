// The primitives that generic/ builds on, for NEON: the portable ones already compile to it.
#pragma once

#include <arm_neon.h>

#include "kernels/portable/simd.h"
