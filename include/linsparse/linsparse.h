// All of linsparse::linsparse. A first use:
//
//     const auto x = linsparse::random_matrix(16, 512, linsparse::Distribution::uniform, 1);
//     const auto dense = linsparse::random_matrix(256, 512, linsparse::Distribution::bell, 2);
//     const linsparse::Compressed weight = linsparse::compress(dense);
//     const linsparse::HalfMatrix y =
//         linsparse::linear_sparse(x, weight, /*bias=*/{}, linsparse::make_deq_scale(0.01F));
#pragma once

#include "linsparse/atb.h"
#include "linsparse/blocks.h"
#include "linsparse/cases.h"
#include "linsparse/compare.h"
#include "linsparse/compress.h"
#include "linsparse/decompress.h"
#include "linsparse/error.h"
#include "linsparse/generate.h"
#include "linsparse/half_layer.h"
#include "linsparse/identify.h"
#include "linsparse/interrupt.h"
#include "linsparse/layer.h"
#include "linsparse/linear_sparse.h"
#include "linsparse/matrix.h"
#include "linsparse/numerics.h"
#include "linsparse/options.h"
#include "linsparse/quantize.h"
#include "linsparse/reference.h"
#include "linsparse/shape.h"
#include "linsparse/stages.h"
#include "linsparse/team.h"
#include "linsparse/view.h"
