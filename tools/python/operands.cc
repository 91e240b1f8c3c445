#include "python/operands.h"

#include "linsparse/blocks.h"
#include "linsparse/files/operands.h"
#include "python/arguments.h"
#include "python/tensors.h"

namespace linsparse::python {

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
  Array scale("input_scale", number_as("float16", input_scale));
  std::optional<Array> offset;
  if (!input_offset.is_none()) offset.emplace("input_offset", number_as("float64", input_offset));
  return files::read_quantization(to_tensor(scale),
                                  offset ? std::optional(to_tensor(*offset)) : std::nullopt,
                                  parse_runtime(to_text("runtime", runtime)));
}

}  // namespace linsparse::python
