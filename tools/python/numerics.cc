// `Numerics`, and deqScale words.
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <algorithm>

#include "python/arguments.h"
#include "python/arrays.h"
#include "python/bindings.h"

namespace linsparse::python {
namespace {

using namespace nb::literals;

LINSPARSE_ANNOTATION(PyMultiplier, "ArrayT | float");

void construct(Numerics* self, const PyStr& model, const PyInt& scale_bits,
               const PyStr& accumulator, const PyStr& overflow) {
  Numerics numerics = parse_numerics(to_text("model", model));
  if (!scale_bits.is_none()) numerics.scale_bits = to_int("scale_bits", scale_bits);
  if (!accumulator.is_none()) {
    numerics.accumulator = parse_accumulator(to_text("accumulator", accumulator));
  }
  if (!overflow.is_none()) numerics.overflow = parse_overflow(to_text("overflow", overflow));
  check_deq_scales(make_deq_scale(1), numerics);
  new (self) Numerics(numerics);
}

nb::tuple fields(const Numerics& numerics) {
  return nb::make_tuple(name(numerics.model), numerics.scale_bits, name(numerics.accumulator),
                        name(numerics.effective_overflow()));
}

PyArrayT make_words(const PyMultiplier& multiplier, const PyInt& shift) {
  const int bits = to_int("shift", shift);
  Array input("multiplier", number_as("float32", multiplier));
  const Span<const float> multipliers = input.flat<float>();
  std::vector<std::uint64_t> words(multipliers.size());
  without_gil([&] {
    std::transform(multipliers.begin(), multipliers.end(), words.begin(),
                   [&](float value) { return make_deq_scale(value, bits); });
  });
  nb::object result = to_array(std::move(words), input.shape());
  // Checkpoints hold int64, and torch can do little with uint64.
  return input.framework() == Framework::torch ? to_torch(result.attr("view")("int64")) : result;
}

PyArrayT read_multipliers(const PyArrayT& deq_scale) {
  Array input("deq_scale", deq_scale);
  const Span<const std::uint64_t> words = input.words();
  std::vector<float> multipliers(words.size());
  without_gil([&] {
    std::transform(words.begin(), words.end(), multipliers.begin(),
                   [](std::uint64_t word) { return read_deq_scale(word).multiplier; });
  });
  return to_array(std::move(multipliers), input.shape(), input.framework());
}

}  // namespace

void bind_numerics(nb::module_& module) {
  nb::class_<Numerics>(module, "Numerics", nb::is_final(), R"(
How accumulators become float16: a model, and three switches for what public evidence leaves open.
It is immutable and hashable. No device has checked either model.

`str` gives its text form, such as 'ieee,scale_bits=19', which `model` and every `numerics=` argument
accept. A switch that is passed by itself overrides the text.)")
      .def("__init__", &construct, "model"_a = "documented", "scale_bits"_a = nb::none(),
           "accumulator"_a = nb::none(), "overflow"_a = nb::none())
      .def_prop_ro(
          "model", [](const Numerics& self) { return name(self.model); },
          "'documented' follows the vendor's manual, and 'ieee' the formula in its tests.")
      .def_ro("scale_bits", &Numerics::scale_bits,
              "32, or 19 to clear the multiplier's low 13 bits first.")
      .def_prop_ro(
          "accumulator", [](const Numerics& self) { return name(self.accumulator); },
          "How the int32 sum is rounded before it is scaled: to 24 significant bits, or to 16.")
      .def_prop_ro(
          "overflow", [](const Numerics& self) { return name(self.effective_overflow()); },
          "What float16 does past 65504: 'saturate' or 'infinity'. By default it is the model's.")
      .def(
          "__eq__",
          [](const Numerics& self, nb::handle other) {
            return nb::isinstance<Numerics>(other) && self == nb::cast<Numerics>(other);
          },
          nb::arg().none())
      .def("__hash__", [](const Numerics& self) { return nb::hash(fields(self)); })
      .def("__reduce__",
           [](const Numerics& self) -> nb::typed<nb::tuple, nb::any, nb::ellipsis> {
             return nb::make_tuple(nb::type<Numerics>(), fields(self));
           })
      .def("__str__", [](const Numerics& self) { return to_string(self); })
      .def("__repr__", [](const Numerics& self) {
        return nb::str("Numerics(model={!r}, scale_bits={}, accumulator={!r}, overflow={!r})")
            .format(*fields(self));
      });

  module.def("make_deq_scale", &make_words, "multiplier"_a, nb::kw_only(), "shift"_a = 0, R"(
The deqScale words for a float32 array of multipliers, or for one Python float.

The result has the multipliers' shape, and is uint64 or, for a torch tensor, int64. With a `shift`
of 1 to 16, the accumulator is first shifted right and saturated to int16.)");
  module.def("read_deq_scale", &read_multipliers, "deq_scale"_a,
             "The float32 multipliers in the low halves of uint64 or int64 deqScale words.");
}

}  // namespace linsparse::python
