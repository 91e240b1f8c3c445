// Checks that comparing and identifying share.
#pragma once

#include "linsparse/compare.h"
#include "support/text.h"

namespace linsparse::testing {

inline constexpr int kMostUlps = 65535;

inline void check_tolerance(const Tolerance& tolerance) {
  if (tolerance.ulps < 0 || tolerance.ulps > kMostUlps) {
    fail(Status::invalid_param, "tolerance: expected 0 to {} ULP, found {}", kMostUlps,
         tolerance.ulps);
  }
}

template <class T>
void check_actual_shape(MatrixView<T> actual, Index rows, Index cols) {
  detail::check_shape("actual", actual.rows(), actual.cols(), rows, cols);
  detail::checked_cols("actual", rows, cols);
}

}  // namespace linsparse::testing
