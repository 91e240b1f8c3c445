#include "python/operands.h"

#include <fmt/format.h>

#include <cmath>

#include "linsparse/blocks.h"
#include "python/arguments.h"

namespace linsparse::python {
namespace {

/// One value, or one for each column.
Array per_column(std::string_view argument, nb::handle value, const char* type_of_a_number) {
  Array array(argument, number_as(type_of_a_number, value));
  if (!array.shape().empty()) column_count(argument, array.shape());
  return array;
}

template <class T>
std::vector<std::int8_t> whole_offsets(Array& array) {
  std::vector<std::int8_t> offsets;
  for (const T stored : array.flat<T>()) {
    const auto value = static_cast<float>(stored);
    if (value != std::trunc(value) || value < -128 || value > 127) {
      array.refuse(Status::invalid_param,
                   fmt::format("expected whole numbers from -128 to 127, found {}", value));
    }
    offsets.push_back(static_cast<std::int8_t>(value));
  }
  return offsets;
}

/// Checkpoints hold these whole numbers as int8 or as floats.
std::vector<std::int8_t> to_offsets(nb::handle input_offset) {
  if (input_offset.is_none()) return {};
  Array array = per_column("input_offset", input_offset, "float32");
  if (array.holds<Half>()) return whole_offsets<Half>(array);
  if (array.holds<float>()) return whole_offsets<float>(array);
  return whole_offsets<std::int8_t>(array);
}

}  // namespace

BiasArgument::BiasArgument(nb::handle bias) {
  if (!bias.is_none()) values = array.emplace("bias", bias).bias();
}

ColumnsArgument::ColumnsArgument(nb::handle bias_object, Array scales)
    : bias(bias_object), scale_array(std::move(scales)), deq_scale(scale_array.deq_scales()) {}

CompressedArgument::CompressedArgument(Array weight_array, Array index_array)
    : weight(std::move(weight_array)),
      index(std::move(index_array)),
      weight_bytes(weight.bytes()),
      index_bytes(index.bytes()) {}

CompressedView CompressedArgument::checked_view(nb::handle n, nb::handle k) const {
  const CompressedView compressed{weight_bytes, index_bytes, to_index("n", n), to_index("k", k)};
  check_index(compressed);
  return compressed;
}

Quantization to_quantization(nb::handle input_scale, nb::handle input_offset, nb::handle runtime) {
  Array scale_array = per_column("input_scale", input_scale, "float16");
  const Span<const Half> scales = scale_array.flat<Half>();
  return {{scales.begin(), scales.end()},
          to_offsets(input_offset),
          parse_runtime(to_text("runtime", runtime))};
}

}  // namespace linsparse::python
