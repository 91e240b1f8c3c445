// The interface between the driver and the code for one instruction set.
//
// Kernels neither allocate, schedule nor throw. They are built with their own compiler flags, so
// they call no inline function of another file: its AVX-512 copy could be the one that is linked.
//
// Each kind is defined by the file of its name in an instruction set's folder. They are chosen one
// by one, because a CPU can have VNNI without VBMI2, or NEON without dot products.
#pragma once

#include "kernels/decoder.h"
#include "kernels/dequantizer.h"
#include "kernels/encoder.h"
#include "kernels/half_multiplier.h"
#include "kernels/multiplier.h"
#include "kernels/outlier_groups.h"
#include "kernels/quantizer.h"
