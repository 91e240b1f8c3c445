// A tensor put together from slices of stored ones, and read a band of rows at a time, so that
// memory does not grow with the model.
#pragma once

#include <vector>

#include "checkpoint/checkpoint.h"
#include "linsparse/options.h"

namespace linsparse::files::checkpoint {

/// The dimension along which slices are cut and joined. A vector's elements count as rows.
enum class Axis { rows, cols };

struct Slice {
  const StoredTensor* tensor = nullptr;  ///< May be compressed, and of another type.
  Index source_first = 0;
  Index first = 0;
  Index count = 0;
};

struct Assembly {
  Dtype dtype = Dtype::int8;
  Shape shape;
  Axis axis = Axis::rows;
  std::vector<Slice> slices;  ///< What none covers is zero.

  Index rows() const { return shape.empty() ? 1 : shape[0]; }
  Index size_in_bytes() const { return byte_count(dtype, shape, "tensor"); }
  Index row_bytes() const { return rows() == 0 ? 0 : size_in_bytes() / rows(); }
};

/// All of one tensor, in its own type.
Assembly whole(const StoredTensor& tensor);

struct Band {
  Index first = 0;
  Index rows = 0;
};

/// Covers the rows in order. Each band starts on a row of blocks and, if there are several, is at
/// least one high, so bands compress to the same blocks as the whole.
std::vector<Band> bands(const Assembly& assembly);

/// Where one stored tensor has these very bytes, returns them in place: drop their pages after use.
Blob read_band(const Assembly& assembly, Band band, const Options& options);

/// For two assemblies of one type and shape.
bool same_bytes(const Assembly& a, const Assembly& b, const Options& options);

bool is_zero(const StoredTensor& tensor, const Options& options);

}  // namespace linsparse::files::checkpoint
