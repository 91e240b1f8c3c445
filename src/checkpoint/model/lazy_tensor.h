// A tensor that is put together from pieces of stored ones only when it is read, and then a chunk
// of rows at a time, so that memory does not grow with the model.
#pragma once

#include <optional>
#include <vector>

#include "checkpoint/open/stored_tensor.h"
#include "checkpoint/schema/map.h"
#include "io/formats/dtypes.h"
#include "linsparse/options.h"

namespace linsparse::files::checkpoint {

struct Piece {
  const StoredTensor* tensor = nullptr;  ///< May be compressed, and of another type.
  Rect source;                           ///< Where the piece lies in that tensor,
  Index row = 0;                         ///< and where it goes.
  Index col = 0;
};

struct LazyTensor {
  Dtype dtype = Dtype::int8;  ///< Reading casts each piece to this.
  Shape shape;
  std::vector<Piece> pieces = {};  ///< They do not overlap. What none covers is zero.

  Rect all() const { return bounds(dtype, shape); }
  Index size_in_bytes() const { return byte_count(dtype, shape); }
  Index row_bytes() const { return all().cols * item_size(dtype); }
  bool is_covered() const;
  LazyTensor as(Dtype other) const { return {other, shape, pieces}; }
  /// A matrix of what lies in `rect`.
  LazyTensor crop(const Rect& rect) const;
  LazyTensor rows(Index first, Index count) const { return crop({first, 0, count, all().cols}); }
  /// Takes its stored tensors out of resident memory.
  void drop_pages() const;
  /// The stored tensor to name in a message. Only if there are pieces.
  const StoredTensor& origin() const { return *pieces.front().tensor; }
};

/// All of one tensor, in its own type.
LazyTensor lazy(const StoredTensor& tensor);

/// The type that a runtime casts the tensor to, or its own if there is no such cast.
Dtype dtype_in_runtime(const StoredTensor& tensor);

/// Covers the rows in order, about `bytes` at a time. Each chunk starts on a row of blocks and, if
/// there are several, is at least one high, so chunks compress to the same blocks as the whole.
std::vector<LazyTensor> chunks(const LazyTensor& tensor, Index bytes = Index{16} << 20);

// After these three, the caller drops the chunk's pages.

/// Its bytes, if one stored tensor has these very ones.
std::optional<Blob> in_place(const LazyTensor& chunk);
void read_into(const LazyTensor& chunk, std::uint8_t* data, const Options& options);
/// In place if that is possible, and else into new memory.
Blob read_chunk(const LazyTensor& chunk, const Options& options);

/// All of it, in memory of its own.
Tensor read_tensor(const LazyTensor& tensor, const Options& options);

/// For two tensors of one type and size.
bool same_bytes(const LazyTensor& a, const LazyTensor& b, const Options& options);

/// Floats count as float16 would hold them. Quick unless it starts with zeros.
bool is_zero(const LazyTensor& tensor, const Options& options);

/// Given what `read_chunk` made of `chunk`, throws if a float in it is NaN or infinite.
void check_finite(const LazyTensor& chunk, const Blob& bytes, const Options& options);

}  // namespace linsparse::files::checkpoint
