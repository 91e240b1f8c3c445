#include "c_api/boundary.h"

#include <new>

#include "linsparse/blocks.h"

namespace linsparse::c_api {
namespace {

linsparse_status describe(Status status, const char* message, Index block, linsparse_error* error) {
  if (error != nullptr) {
    error->block = block;
    copy_text(message, error->message);
  }
  return static_cast<linsparse_status>(status);
}

}  // namespace

linsparse_status describe_exception(linsparse_error* error) {
  try {
    throw;
  } catch (const Error& failure) {
    return describe(failure.status(), failure.what(), failure.block().value_or(-1), error);
  } catch (const std::bad_alloc&) {
    return describe(Status::out_of_resources, "out of memory", -1, error);
  } catch (const std::exception& refusal) {
    return describe(Status::out_of_resources, refusal.what(), -1, error);
  }
}

Options options_of(const linsparse_options* options) {
  Options result;
  if (options == nullptr) return result;
  Numerics& numerics = result.numerics;
  if (options->model) numerics = parse_numerics(options->model);
  if (options->accumulator) numerics.accumulator = parse_accumulator(options->accumulator);
  if (options->overflow) numerics.overflow = parse_overflow(options->overflow);
  if (options->scale_bits != 0) numerics.scale_bits = options->scale_bits;
  if (options->kernels) result.kernels = options->kernels;
  result.strict = options->strict != 0;
  result.threads = options->threads;
  return result;
}

CompressedView weight_of(const linsparse_weight* weight) {
  const auto bytes = [](const char* argument, const std::int8_t* data, Index size) {
    required(argument, data);
    return Bytes(data, detail::checked_cols(argument, 1, size));
  };
  required("weight", weight);
  const CompressedView view{bytes("weight", weight->weight, weight->weight_size),
                            bytes("index", weight->index, weight->index_size), weight->n,
                            weight->k};
  check_index(view);  // Before anything trusts n or k as a buffer's length.
  return view;
}

Quantization quantization_of(const linsparse_quantization* quantization, Index k) {
  const Index count = required("quantization", quantization)->count;
  if (count != 1 && count != k) {
    fail_at({"", "quantization"}, Status::invalid_tensor_dim,
            "expected a count of 1 or k = {}, found {}", k, count);
  }
  Quantization result;
  const Half* const scale = typed(required("input_scale", quantization->scale));
  result.scale.assign(scale, scale + count);
  if (const std::int8_t* offset = quantization->offset)
    result.offset.assign(offset, offset + count);
  if (quantization->runtime) result.runtime = parse_runtime(quantization->runtime);
  return result;
}

}  // namespace linsparse::c_api
