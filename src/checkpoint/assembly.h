// A tensor put together from slices of stored ones, and read a band of rows at a time, so that
// memory does not grow with the model.
#pragma once

#include <optional>
#include <vector>

#include "checkpoint/stored.h"
#include "linsparse/options.h"

namespace linsparse::files::checkpoint {

/// Part of a tensor, seen as a matrix: its first dimension by all the others.
struct Window {
  Index row = 0;
  Index col = 0;
  Index rows = 0;
  Index cols = 0;

  Index area() const { return rows * cols; }
};

/// All of a tensor. One whose values are packed counts as a column of bytes.
Window extent(Dtype dtype, const Shape& shape);

struct Slice {
  const StoredTensor* tensor = nullptr;  ///< May be compressed, and of another type.
  Window source;
  Index row = 0;  ///< Where it goes.
  Index col = 0;
};

struct Assembly {
  Dtype dtype = Dtype::int8;
  Shape shape;
  std::vector<Slice> slices = {};  ///< They do not overlap. What none covers is zero.

  Window all() const { return extent(dtype, shape); }
  Index size_in_bytes() const { return byte_count(dtype, shape); }
  Index row_bytes() const { return all().cols * item_size(dtype); }
  bool is_covered() const;
  Assembly as(Dtype other) const { return {other, shape, slices}; }
  /// A matrix of what lies in `window`.
  Assembly part(const Window& window) const;
  /// Takes its stored tensors out of resident memory.
  void drop_pages() const;
  /// The tensor to name in a message. Only if there are slices.
  const StoredTensor& origin() const { return *slices.front().tensor; }
};

/// All of one tensor, in its own type.
Assembly whole(const StoredTensor& tensor);

/// Covers the rows in order, about `bytes` at a time. Each band starts on a row of blocks and, if
/// there are several, is at least one high, so bands compress to the same blocks as the whole.
std::vector<Assembly> bands(const Assembly& assembly, Index bytes = Index{16} << 20);

// Drop a band's pages after reading it.

/// Its bytes, if one stored tensor has these very ones.
std::optional<Blob> in_place(const Assembly& band);
void read_into(const Assembly& band, std::uint8_t* data, const Options& options);
/// The one or else the other.
Blob read_band(const Assembly& band, const Options& options);

/// All of it, in memory of its own.
Tensor read_tensor(const Assembly& assembly, const Options& options);

/// For two assemblies of one type and size.
bool same_bytes(const Assembly& a, const Assembly& b, const Options& options);

/// Floats count as float16 would hold them. Quick unless it starts with zeros.
bool is_zero(const Assembly& assembly, const Options& options);

/// Given what `read_band` made of `band`, throws if a float in it is NaN or infinite.
void check_finite(const Assembly& band, const Blob& bytes, const Options& options);

}  // namespace linsparse::files::checkpoint
