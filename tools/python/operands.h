// The operator's arguments, gathered from Python objects. Their views last as long as they do.
#pragma once

#include <optional>

#include "linsparse/quantize.h"
#include "python/arrays.h"

namespace linsparse::python {

/// A bias, or None.
struct BiasArgument {
  explicit BiasArgument(nb::handle bias);

  std::optional<Array> array;
  Bias values;
};

/// What each output column has.
struct ColumnsArgument {
  ColumnsArgument(nb::handle bias_object, Array scales);

  Index n() const { return column_count(bias.values, deq_scale); }

  BiasArgument bias;
  Array scale_array;
  DeqScales deq_scale;
};

/// A compressed weight and its index.
struct CompressedArgument {
  CompressedArgument(Array weight_array, Array index_array);

  CompressedView view(Index n, Index k) const { return {weight_bytes, index_bytes, n, k}; }
  /// The same for the arguments n and k, checked before anything is allocated for their size.
  CompressedView checked_view(nb::handle n, nb::handle k) const;

  Array weight;
  Array index;
  Bytes weight_bytes;
  Bytes index_bytes;
};

/// An uncompressed int8 `[n, k]` weight.
struct DenseArgument {
  explicit DenseArgument(nb::handle dense)
      : array("dense", dense), view(array.matrix<std::int8_t>()) {}

  Array array;
  Int8View view;
};

LINSPARSE_ANNOTATION(PyInputScale, "Array | float");
LINSPARSE_ANNOTATION(PyInputOffset, "Array | int");

/// `input_offset` may be None.
Quantization to_quantization(nb::handle input_scale, nb::handle input_offset, nb::handle runtime);

}  // namespace linsparse::python
