// Compressing and decompressing weights.
#include <nanobind/stl/pair.h>

#include "linsparse/compress.h"
#include "linsparse/decompress.h"
#include "linsparse/interrupt.h"
#include "python/bindings.h"
#include "python/operands.h"
#include "python/results.h"

namespace linsparse::python {
namespace {

using namespace nb::literals;

std::pair<PyArrayT, PyArrayT> run_compress(const PyArrayT& dense, const PyStr& mode,
                                           const PyInt& threads, const PyStr& kernels) {
  const Options options = to_options(threads, kernels);
  const Mode parsed = parse_mode(to_text("mode", mode));
  const DenseArgument input(dense);
  Compressed compressed = without_gil([&] { return compress(input.view, parsed, options); });
  return {to_array(std::move(compressed.weight), input.array.framework()),
          to_array(std::move(compressed.index), input.array.framework())};
}

void decompress_into(Array& out, const CompressedArgument& compressed, const CompressedView& view,
                     const Options& options) {
  const MatrixView<std::int8_t> dense = out.writable_matrix<std::int8_t>();
  detail::check_shape("out", dense.rows(), dense.cols(), view.n, view.k);
  const bool in_place = out.may_overlap(compressed.weight) || out.may_overlap(compressed.index);
  without_gil([&] {
    if (!in_place) return decompress(view, dense, options);
    const Int8Matrix decoded = decompress(view, options);
    for (Index row = 0; row < view.n; ++row) {
      check_interrupt();
      for (Index col = 0; col < view.k; ++col) dense(row, col) = decoded(row, col);
    }
  });
}

PyArrayT run_decompress(const PyBytesT& weight, const PyBytes& index, const PyInt& n,
                        const PyInt& k, const PyArrayT& out, const PyInt& threads,
                        const PyStr& kernels) {
  const Options options = to_options(threads, kernels);
  const CompressedArgument compressed({"weight", weight}, {"index", index});
  const CompressedView view = compressed.checked_view(n, k);
  if (!out.is_none()) {
    Array target("out", out);
    decompress_into(target, compressed, view, options);
    return out;
  }
  return filled<std::int8_t>({view.n, view.k}, compressed.weight.framework(),
                             [&](auto dense) { decompress(view, dense, options); });
}

PyArrayT run_decompress_block(const PyBytesT& weight, const PyBytes& index, const PyInt& n,
                              const PyInt& k, const PyInt& block, const PyStr& kernels) {
  const Options options = to_options(nb::none(), kernels);
  const CompressedArgument compressed({"weight", weight}, {"index", index});
  const CompressedView view = compressed.checked_view(n, k);
  const Index number = to_index("block", block);
  const BlockExtent extent = block_extent(view.n, view.k, number);
  return filled<std::int8_t>({extent.rows, extent.cols}, compressed.weight.framework(),
                             [&](auto values) { decompress_block(view, number, values, options); });
}

}  // namespace

void bind_codec(nb::module_& module) {
  module.def("compress", &run_compress, "dense"_a, nb::kw_only(), "mode"_a = "low",
             "threads"_a = nb::none(), "kernels"_a = nb::none(), R"(
Compresses an int8 [n, k] weight into the vendor's format, and returns int8 (weight, index).

`mode` is 'low', as in W8A8SC checkpoints, or 'high', as in W16A16SC ones. For a float16 weight,
pass its bytes as [n, 2k] with 'high'.)");

  module.def("decompress", &run_decompress, "weight"_a, "index"_a, "n"_a, "k"_a, nb::kw_only(),
             "out"_a = nb::none(), "threads"_a = nb::none(), "kernels"_a = nb::none(), R"(
The dense int8 [n, k] weight. The format records neither n nor k.

If `out` is given, it is filled and returned. It may have any strides, and may share memory with
`weight`. After an Error its values mean nothing, but `weight` and `index` are unharmed.)");

  module.def("decompress_block", &run_decompress_block, "weight"_a, "index"_a, "n"_a, "k"_a,
             "block"_a, nb::kw_only(), "kernels"_a = nb::none(),
             "One block as it is stored: int8, with its padding and repeated rows.");
}

}  // namespace linsparse::python
