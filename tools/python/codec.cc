// Compressing and decompressing weights.
#include <nanobind/stl/pair.h>

#include "linsparse/compress.h"
#include "linsparse/decompress.h"
#include "python/bindings.h"
#include "python/results.h"
#include "support/copy.h"

namespace linsparse::python {
namespace {

using namespace nb::literals;

std::pair<PyArrayT, PyArrayT> run_compress(const PyArrayT& dense, const PyStr& mode,
                                           const PyInt& threads) {
  const Options options = to_options(threads, nb::none());
  const Mode parsed = parse_mode(to_text("mode", mode));
  Array input("dense", dense);
  const Int8View values = input.matrix<std::int8_t>();
  Compressed compressed = without_gil([&] { return compress(values, parsed, options); });
  return {to_array(std::move(compressed.weight), input.framework()),
          to_array(std::move(compressed.index), input.framework())};
}

void decompress_into(Array& out, CompressedArgument& compressed, const Options& options) {
  const MatrixView<std::int8_t> dense = out.writable_matrix<std::int8_t>();
  detail::check_shape("out", dense.rows(), dense.cols(), compressed.view.n, compressed.view.k);
  const bool in_place = out.may_overlap(compressed.weight) || out.may_overlap(compressed.index);
  without_gil([&] {
    if (!in_place) return decompress(compressed.view, dense, options);
    const Int8Matrix decoded = decompress(compressed.view, options);
    copy_matrix(Int8View(decoded), dense);
  });
}

PyArrayT run_decompress(const PyBytesT& weight, const PyBytes& index, const PyInt& n,
                        const PyInt& k, const PyArrayT& out, const PyInt& threads,
                        const PyStr& kernels) {
  const Options options = to_options(threads, kernels);
  CompressedArgument compressed(weight, index, n, k);
  if (!out.is_none()) {
    Array target("out", out);
    decompress_into(target, compressed, options);
    return out;
  }
  return filled<std::int8_t>({compressed.view.n, compressed.view.k}, compressed.weight.framework(),
                             [&](auto dense) { decompress(compressed.view, dense, options); });
}

PyArrayT run_decompress_block(const PyBytesT& weight, const PyBytes& index, const PyInt& n,
                              const PyInt& k, const PyInt& block, const PyStr& kernels) {
  const Options options = to_options(nb::none(), kernels);
  const CompressedArgument compressed(weight, index, n, k);
  const Index number = to_index("block", block);
  const BlockExtent extent = block_extent(compressed.view.n, compressed.view.k, number);
  return filled<std::int8_t>(
      {extent.rows, extent.cols}, compressed.weight.framework(),
      [&](auto values) { decompress_block(compressed.view, number, values, options); });
}

}  // namespace

void bind_codec(nb::module_& module) {
  module.def("compress", &run_compress, "dense"_a, nb::kw_only(), "mode"_a = "low",
             "threads"_a = nb::none(), R"(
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
