// Checkpoint and LayerInfo.
#include "checkpoint/checkpoint.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "checkpoint/extract.h"
#include "checkpoint/layers.h"
#include "linsparse/printable.h"
#include "python/bindings.h"
#include "python/paths.h"
#include "python/results.h"
#include "support/text.h"

namespace linsparse::python {
namespace {

using namespace nb::literals;
using files::checkpoint::Checkpoint;
using files::checkpoint::LayerSummary;

void open_checkpoint(Checkpoint* self, const PyPath& path) {
  const files::Path folder = to_path("path", path);
  Checkpoint opened = without_gil([&] { return files::checkpoint::open(folder); });
  opened.unreadable.throw_if_any();
  new (self) Checkpoint(std::move(opened));
}

const files::checkpoint::Rank& to_rank(const Checkpoint& self, nb::handle rank) {
  return find_rank(self, rank.is_none() ? std::nullopt : std::optional(to_index("rank", rank)));
}

Layer get_layer(const Checkpoint& self, const PyStr& name, const PyInt& rank,
                const PyNumerics& numerics, const PyInt& threads, const PyStr& kernels) {
  const std::string layer(to_text("name", name));
  const files::checkpoint::Rank& shard = to_rank(self, rank);
  const Options options = to_options(threads, kernels, to_numerics(numerics));
  return without_gil([&] { return prepare_layer(self, shard, layer, options); });
}

template <class T>
nb::object dense_array(const files::checkpoint::StoredTensor& weight, const Options& options) {
  return filled<T>(weight.shape, Framework::numpy, [&](MatrixView<T> values) {
    auto* bytes = reinterpret_cast<std::int8_t*>(values.data());
    read_dense(weight, {bytes, values.rows(), values.cols() * Index{sizeof(T)}}, options);
  });
}

PyNumpyArray get_dense(const Checkpoint& self, const PyStr& name, const PyInt& rank,
                       const PyInt& threads, const PyStr& kernels) {
  const auto& weight = find_weight(self, to_rank(self, rank), std::string(to_text("name", name)));
  const Options options = to_options(threads, kernels);
  if (weight.dtype == files::Dtype::int8) return dense_array<std::int8_t>(weight, options);
  if (weight.dtype == files::Dtype::float16) return dense_array<Half>(weight, options);
  throw weight.error({Status::invalid_tensor_ini_match,
                      text("expected int8 or float16, found {}", files::name(weight.dtype))});
}

void bind_layer_info(nb::module_& module) {
  nb::class_<LayerSummary>(module, "LayerInfo", "One rank's share of a checkpoint's layer.")
      .def_ro("name", &LayerSummary::name, "Without `.weight`.")
      .def_ro("rank", &LayerSummary::rank, "The rank that holds it.")
      .def_prop_ro(
          "dtype", [](const LayerSummary& self) { return files::name(self.dtype); },
          "The dense weight's: int8 or float16.")
      .def_ro("n", &LayerSummary::n, "The weight's rows, or None if the files do not settle it.")
      .def_ro("k", &LayerSummary::k, "The weight's columns, or None likewise.")
      .def_ro("compressed", &LayerSummary::compressed, "Whether the weight is stored compressed.")
      .def_ro("stored_bytes", &LayerSummary::stored_bytes, "The weight's size in the file.")
      .def_ro("blocks", &LayerSummary::blocks, "0 for a dense weight.")
      .def_ro("raw_blocks", &LayerSummary::raw_blocks, "Those that did not compress.")
      .def("__repr__", [](const LayerSummary& self) {
        return text("<linsparse.LayerInfo {} rank={} n={} k={}>", excerpt(self.name), self.rank,
                    self.n ? text("{}", *self.n) : "None", self.k ? text("{}", *self.k) : "None");
      });
}

}  // namespace

void bind_checkpoint(nb::module_& module) {
  bind_layer_info(module);
  nb::class_<Checkpoint>(module, "Checkpoint", R"(
A model's folder, in any layout that `linsparse checkpoint inspect` knows.

Opening it reads only headers. Its files stay mapped, and must not change while it lives.)")
      .def("__init__", &open_checkpoint, "path"_a, "Raises `Error` if a file cannot be read.")
      .def_ro("quant_type", &Checkpoint::quant_type, "Such as W8A8SC, W8A8S or FLOAT.")
      .def_prop_ro(
          "layout", [](const Checkpoint& self) { return name(self.layout); },
          "huggingface, modelslim, mindie, vllm-ascend or vllm-mindspore.")
      .def_ro("tp", &Checkpoint::tp, "The tensor-parallel size: the number of ranks.")
      .def(
          "layers",
          [](const Checkpoint& self, const PyInt& rank) {
            return rank.is_none() ? summarise_layers(self) : summarise_layers(to_rank(self, rank));
          },
          "rank"_a = nb::none(), "The quantised layers of one rank or, by default, of all.")
      .def("layer", &get_layer, "name"_a, "rank"_a = nb::none(), nb::kw_only(),
           "numerics"_a = "documented", "threads"_a = nb::none(), "kernels"_a = nb::none(), R"(
A layer with its bias and scales, ready to run. `rank` is required if there are several.

As in vllm-ascend itself, that layout's `o_proj` and `down_proj` add their bias on rank 0 alone.)")
      .def("dense", &get_dense, "name"_a, "rank"_a = nb::none(), nb::kw_only(),
           "threads"_a = nb::none(), "kernels"_a = nb::none(),
           "A layer's weight as a new [n, k] array: int8, or float16 for W16A16S and W16A16SC.")
      .def("__repr__", [](const Checkpoint& self) {
        return text("<linsparse.Checkpoint {} layout={} tp={}>", excerpt(self.quant_type),
                    name(self.layout), self.tp);
      });
}

}  // namespace linsparse::python
