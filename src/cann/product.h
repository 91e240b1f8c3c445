// What the int8 matrix products of aclnn and ATB share.
#pragma once

#include <cstddef>

#include "cann/device/queue.h"
#include "cann/launch.h"
#include "cann/nz.h"
#include "support/text.h"

namespace linsparse::cann {

/// The order of a product's first operands, which is ATB's.
enum ProductOperand : std::size_t { x_at, weight_at, bias_at, deq_scale_at, index_at };

/// A card keeps x and the output there, in NZ.
constexpr Index product_workspace(Index m, Index n, Index k) {
  return round_up(nz_size(m, k), kWorkspaceUnit) + round_up(nz_size(m, 2 * n), kWorkspaceUnit);
}

/// Runs a product with an `[n, k]` weight, and blames the operand whose values it refuses.
template <class Body>
void run_product(Index n, Index k, const Body& body) {
  try {
    body();
  } catch (const Error& error) {
    const Status status = error.status();
    if (status == Status::invalid_scale) {
      throw BadValues(deq_scale_at, text("has a word that is refused: {}", error.cause()));
    }
    if (status != Status::corrupt_index && status != Status::corrupt_weight) throw;
    throw BadValues(status == Status::corrupt_index ? index_at : weight_at,
                    text("is corrupt, or was not made for n = {} and k = {}: {}. Compress the "
                         "[n, k] weight again, and upload all of the weight and its index",
                         n, k, error.what()));
  }
}

}  // namespace linsparse::cann
