// The orders in which kernels and the card store a matrix's elements.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "support/arithmetic.h"
#include "support/copy.h"

namespace linsparse {

struct MatrixLayout {
  /// The transpose is what is stored: a `[k, n]` weight, or an `[n, m]` output.
  bool transposed = false;
  /// The card's NZ format: the columns are cut into bands, which are stored one after another.
  bool nz = false;

  bool is_row_major() const { return !transposed && !nz; }
  std::string_view name() const {
    if (nz) return transposed ? "transposed and in NZ layout" : "in NZ layout";
    return transposed ? "transposed" : "row-major";
  }
};

inline constexpr std::array<MatrixLayout, 4> kMatrixLayouts{
    {{false, false}, {true, false}, {false, true}, {true, true}}};

/// NZ pads each band with zeros to a multiple of this many rows.
inline constexpr Index kNzRows = 16;

/// The columns in a band of NZ, for elements of this many bytes.
constexpr Index nz_band_cols(Index element_size) { return element_size == 1 ? 32 : 16; }

/// The `[rows, cols]` matrix that `stored` holds, or none if its size does not suit the layout. NZ
/// is also accepted without the rows of padding, as a kernel may write it.
template <class T>
std::optional<std::vector<T>> to_row_major(Span<const T> stored, Index rows, Index cols,
                                           MatrixLayout layout) {
  const Index stored_rows = layout.transposed ? cols : rows;
  const Index stored_cols = layout.transposed ? rows : cols;
  if (rows < 1 || cols < 1 || stored.size() / rows < cols) return std::nullopt;
  const Index band_cols = layout.nz ? nz_band_cols(sizeof(T)) : stored_cols;
  const Index padded_cols = round_up(stored_cols, band_cols);
  const Index band_rows = stored.size() / padded_cols;
  const bool is_padded = layout.nz && band_rows == round_up(stored_rows, kNzRows);
  if (stored.size() % padded_cols != 0 || (band_rows != stored_rows && !is_padded)) {
    return std::nullopt;
  }

  std::vector<T> values(rows * cols);
  const MatrixView<T> target = layout.transposed ? MatrixView<T>(values.data(), cols, rows, 1, cols)
                                                 : MatrixView<T>(values.data(), rows, cols);
  for (Index left = 0; left < stored_cols; left += band_cols) {
    const Index width = std::min(band_cols, stored_cols - left);
    copy_matrix(MatrixView<const T>(&stored[left * band_rows], stored_rows, width, band_cols, 1),
                target.block(0, left, stored_rows, width));
  }
  return values;
}

/// A matrix's elements, row by row.
template <class T>
std::vector<T> flatten(MatrixView<const T> matrix) {
  std::vector<T> values(matrix.rows() * matrix.cols());
  copy_matrix(matrix, MatrixView<T>(values.data(), matrix.rows(), matrix.cols()));
  return values;
}

}  // namespace linsparse
