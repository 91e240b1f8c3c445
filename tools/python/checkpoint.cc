// Checkpoint and UnshardedModel.
#include "linsparse/files/checkpoint.h"

#include <fmt/format.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "python/bindings.h"
#include "python/cases.h"
#include "python/checkpoint_reports.h"
#include "python/paths.h"
#include "python/tensors.h"
#include "support/printable.h"

namespace linsparse::python {
namespace {

using namespace nb::literals;
using files::Checkpoint;
using files::UnshardedModel;

LINSPARSE_ANNOTATION(PyConfig, "dict[str, Any]");
LINSPARSE_ANNOTATION(PyCheckpoint, "Checkpoint | str | os.PathLike[str]");
LINSPARSE_ANNOTATION(PyProgress, "collections.abc.Callable[[int, int], object]");

std::string to_name(std::string_view argument, nb::handle name) {
  return std::string(to_text(argument, name));
}

std::optional<int> optional_int(std::string_view argument, nb::handle value) {
  return value.is_none() ? std::nullopt : std::optional(to_int(argument, value));
}

std::optional<files::Layout> to_layout(nb::handle layout) {
  return layout.is_none() ? std::nullopt
                          : std::optional(files::parse_layout(to_text("layout", layout)));
}

files::Progress to_progress(nb::handle progress) {
  if (progress.is_none()) return {};
  if (PyCallable_Check(progress.ptr()) == 0) refuse_type("progress", "a function", progress);
  return [progress](Index done, Index total) { with_gil([&] { progress(done, total); }); };
}

/// For a tensor with memory of its own. A model's largest are worth not copying.
PyNumpyArray take_over(const files::Tensor& tensor) {
  const bool is_half = tensor.dtype() == files::Dtype::float16;
  if (!is_half && tensor.dtype() != files::Dtype::int8) return to_array(tensor);
  const nb::capsule owner(new files::Blob(tensor.bytes()),
                          [](void* blob) noexcept { delete static_cast<files::Blob*>(blob); });
  return wrap(const_cast<std::uint8_t*>(tensor.bytes().data()), owner,
              is_half ? kDType<Half> : kDType<std::int8_t>, tensor.shape(), Framework::numpy);
}

Checkpoint open_damaged(std::string_view argument, nb::handle path) {
  const files::Path folder = to_path(argument, path);
  return without_gil([&] { return Checkpoint::open_damaged(folder); });
}

PyConfig config_of(const Checkpoint& self) {
  return call_python([&] { return nb::module_::import_("json").attr("loads")(self.config()); });
}

PyNumpyArray stored_tensor(const Checkpoint& self, const PyStr& name, const PyInt& rank) {
  return to_array(self.tensor(to_name("name", name), optional_int("rank", rank)));
}

PyNumpyArray dense_weight(const Checkpoint& self, const PyStr& name, const PyInt& rank,
                          const PyInt& threads, const PyStr& kernels) {
  const std::string layer = to_name("name", name);
  const std::optional<int> number = optional_int("rank", rank);
  const Options options = to_options(threads, kernels);
  return take_over(without_gil([&] { return self.dense(layer, number, options); }));
}

Layer rank_layer(const Checkpoint& self, const PyStr& name, const PyInt& rank,
                 const PyNumerics& numerics, const PyInt& threads, const PyStr& kernels) {
  const std::string layer = to_name("name", name);
  const std::optional<int> number = optional_int("rank", rank);
  const Options options = to_options(threads, kernels, to_numerics(numerics));
  return without_gil([&] { return self.layer(layer, number, options); });
}

LentCase layer_case(const Checkpoint& self, const PyStr& name, const PyInt& rank, const PyInt& m,
                    const PyInt& seed) {
  const std::string layer = to_name("name", name);
  const std::optional<int> number = optional_int("rank", rank);
  const Index rows = to_index("m", m);
  const std::uint64_t start = to_seed(seed);
  return without_gil([&] { return LentCase(self.make_case(layer, number, rows, start)); });
}

files::Verification verify_checkpoint(const Checkpoint& self, const PyCheckpoint& against,
                                      const PyInt& threads, const PyStr& kernels,
                                      const PyProgress& progress) {
  const Options options = to_options(threads, kernels);
  const files::Progress tell = to_progress(progress);
  if (against.is_none()) return without_gil([&] { return self.verify(options, tell); });
  const Checkpoint other = nb::isinstance<Checkpoint>(against) ? nb::cast<Checkpoint>(against)
                                                               : open_damaged("against", against);
  return without_gil([&] { return self.verify_against(other, options, tell); });
}

files::Conversion compress_checkpoint(const Checkpoint& self, const PyPath& target,
                                      const PyStr& layout, const PyInt& tp, const PyInt& threads,
                                      const PyStr& kernels, const PyProgress& progress) {
  const files::Path folder = to_path("target", target);
  const std::optional<files::Layout> chosen = to_layout(layout);
  const std::optional<int> ranks = optional_int("tp", tp);
  const Options options = to_options(threads, kernels);
  const files::Progress tell = to_progress(progress);
  return without_gil([&] { return self.compress(folder, chosen, ranks, options, tell); });
}

files::Conversion decompress_checkpoint(const Checkpoint& self, const PyPath& target,
                                        const PyStr& layout, const PyInt& threads,
                                        const PyStr& kernels, const PyProgress& progress) {
  const files::Path folder = to_path("target", target);
  const std::optional<files::Layout> chosen = to_layout(layout);
  const Options options = to_options(threads, kernels);
  const files::Progress tell = to_progress(progress);
  return without_gil([&] { return self.decompress(folder, chosen, options, tell); });
}

PyNumpyArray model_tensor(const UnshardedModel& self, const PyStr& name, const PyInt& threads,
                          const PyStr& kernels) {
  const std::string tensor = to_name("name", name);
  const Options options = to_options(threads, kernels);
  return take_over(without_gil([&] { return self.tensor(tensor, options); }));
}

std::vector<std::pair<Index, Index>> model_shares(const UnshardedModel& self, const PyStr& layer) {
  std::vector<std::pair<Index, Index>> pairs;
  for (const auto& [first, count] : self.column_shares(to_name("layer", layer))) {
    pairs.emplace_back(first, count);
  }
  return pairs;
}

Layer model_layer(const UnshardedModel& self, const PyStr& layer, const PyInt& share,
                  const PyNumerics& numerics, const PyStr& runtime, const PyInt& threads,
                  const PyStr& kernels) {
  const std::string name = to_name("layer", layer);
  const Index number = to_index("share", share);
  const auto chosen =
      runtime.is_none() ? std::nullopt : std::optional(parse_runtime(to_text("runtime", runtime)));
  const Options options = to_options(threads, kernels, to_numerics(numerics));
  return without_gil([&] { return self.layer(name, number, chosen, options); });
}

void bind_unsharded_model(nb::module_& module) {
  nb::class_<UnshardedModel>(module, "UnshardedModel", R"(
A checkpoint's model under its Hugging Face names, whatever the layout.

Nothing is fused, padded or repeated, each norm is the one that the layers were calibrated for,
and a tied head is left to the embedding. Tensors are read when they are asked for.)")
      .def("names", &UnshardedModel::names, "The tensors' names, sorted.")
      .def("tensor", &model_tensor, "name"_a, nb::kw_only(), "threads"_a = nb::none(),
           "kernels"_a = nb::none(),
           "A new, dense array. Floats are float16, and a `deq_scale` is int64.")
      .def(
          "is_quantized",
          [](const UnshardedModel& self, const PyStr& layer) {
            return self.is_quantized(to_name("layer", layer));
          },
          "layer"_a, "Whether the layer is int8, with scales.")
      .def("column_shares", &model_shares, "layer"_a,
           "(first, count) of the weight's columns on each rank of a row-parallel layer. Any "
           "other layer has one pair.")
      .def("layer", &model_layer, "layer"_a, "share"_a = 0, nb::kw_only(),
           "numerics"_a = "documented", "runtime"_a = nb::none(), "threads"_a = nb::none(),
           "kernels"_a = nb::none(), R"(
A layer that takes float16 x for entry `share` of `column_shares`. Only the first adds the bias.

The default runtime is mindie for that layout, and vllm for the others.)");
}

}  // namespace

void bind_checkpoint(nb::module_& module) {
  bind_unsharded_model(module);
  nb::class_<Checkpoint>(module, "Checkpoint", R"(
A model's folder, in any layout that `linsparse checkpoint inspect` knows.

Opening it reads only headers. Its files stay mapped, and must not change while it lives. Names
are those on disk, and `rank` may be left out only if there is just one. A `progress` function is
called with the bytes done and the bytes in all.)")
      .def(
          "__init__",
          [](Checkpoint* self, const PyPath& path) {
            const Checkpoint opened = open_damaged("path", path);
            opened.check_readable();
            new (self) Checkpoint(opened);
          },
          "path"_a, "Raises `Error` if a file cannot be read, or two tensors have one name.")
      .def_static(
          "open_damaged", [](const PyPath& path) { return open_damaged("path", path); }, "path"_a,
          "Opens what the constructor refuses, so that `verify` and `inspect` can list every "
          "fault.")
      .def_prop_ro("path", &Checkpoint::folder)
      .def_prop_ro("quant_type", &Checkpoint::quant_type, "Such as W8A8SC, W8A8S or FLOAT.")
      .def_prop_ro(
          "layout", [](const Checkpoint& self) { return name(self.layout()); },
          "huggingface, modelslim, mindie, vllm-ascend or vllm-mindspore.")
      .def_prop_ro("tp", &Checkpoint::tp, "The tensor-parallel size: the number of ranks.")
      .def_prop_ro("config", &config_of, "config.json, as a new dict; empty if there is none.")
      .def(
          "tensor_names",
          [](const Checkpoint& self, const PyInt& rank) {
            return self.tensor_names(optional_int("rank", rank));
          },
          "rank"_a = nb::none())
      .def("tensor", &stored_tensor, "name"_a, "rank"_a = nb::none(),
           "A new array, as stored: a compressed weight is its bytes. bfloat16 becomes float32.")
      .def(
          "layers",
          [](const Checkpoint& self, const PyInt& rank) {
            return self.layers(optional_int("rank", rank));
          },
          "rank"_a = nb::none(), "The quantised layers of one rank or, by default, of all.")
      .def("dense", &dense_weight, "name"_a, "rank"_a = nb::none(), nb::kw_only(),
           "threads"_a = nb::none(), "kernels"_a = nb::none(),
           "A layer's weight as a new [n, k] array: int8, or float16 for W16A16S and W16A16SC.")
      .def("layer", &rank_layer, "name"_a, "rank"_a = nb::none(), nb::kw_only(),
           "numerics"_a = "documented", "threads"_a = nb::none(), "kernels"_a = nb::none(), R"(
The layer as its rank runs it, on int8 or float16 x.

A row-parallel layer, such as `o_proj`, adds its bias on rank 0 alone.)")
      .def("case", &layer_case, "name"_a, "rank"_a = nb::none(), nb::kw_only(), "m"_a = 16,
           "seed"_a = kDefaultSeed,
           "The same layer with m rows of random x, for testing another backend on real weights.")
      .def(
          "unsharded",
          [](const Checkpoint& self) { return without_gil([&] { return self.unsharded(); }); },
          "Raises `Error` for an unknown family, or if the ranks do not make one sound model.")
      .def(
          "inspect",
          [](const Checkpoint& self) { return without_gil([&] { return self.inspect(); }); },
          "What it is, what loads it, and what its layers are.")
      .def("verify", &verify_checkpoint, "against"_a = nb::none(), nb::kw_only(),
           "threads"_a = nb::none(), "kernels"_a = nb::none(), "progress"_a = nb::none(),
           "Lists every fault, and whatever makes `against`, in any layout, give other answers.")
      .def("compress", &compress_checkpoint, "target"_a, "layout"_a = nb::none(),
           "tp"_a = nb::none(), nb::kw_only(), "threads"_a = nb::none(), "kernels"_a = nb::none(),
           "progress"_a = nb::none(), R"(
Writes it to a new or empty folder, in the layout modelslim, vllm or mindie.

The default is modelslim or, given a `tp`, the layout of a sharded source. A damaged source is refused.)")
      .def("decompress", &decompress_checkpoint, "target"_a, "layout"_a = nb::none(), nb::kw_only(),
           "threads"_a = nb::none(), "kernels"_a = nb::none(), "progress"_a = nb::none(),
           "Writes it with dense weights: in the same layout or, for huggingface, as one model.")
      .def("__repr__", [](const Checkpoint& self) {
        return fmt::format("<linsparse.Checkpoint {} layout={} tp={}>", excerpt(self.quant_type()),
                           name(self.layout()), self.tp());
      });
}

}  // namespace linsparse::python
