// ATB's Elewise: quantising float16 to int8, and casting.
#include "cann/device/queue.h"
#include "cann/operations/builtin.h"
#include "linsparse/quantize.h"
#include "support/float_mode.h"

namespace linsparse::cann {
namespace {

using atb::DataType;
using Param = vendor::infer::ElewiseParam;

constexpr const char* kName = "ElewiseOperation";

class Quantize final : public SingleKernel {
 public:
  Quantize() : SingleKernel(kName, {"x", "scale", "offset"}) {}

  bool may_be_empty(std::size_t input) const override { return input == offset_at; }

 private:
  enum Position : std::size_t { x_at, scale_at, offset_at, output_at };
  static constexpr Index kElementUnit = 32;

  vendor::TensorDesc infer_output(const Descs& inputs) const override {
    check_type("x", inputs[x_at], {DataType::float16});
    check_type("scale", inputs[scale_at], {DataType::float16});
    if (!is_empty(inputs[offset_at])) check_type("offset", inputs[offset_at], {DataType::int8});
    return describe(ACL_INT8, shape_of(inputs[x_at]));
  }

  static void check_shapes(const Descs& inputs) {
    const Shape x = shape_of(inputs[x_at]);
    const Shape scale = shape_of(inputs[scale_at]);
    const bool single = elements_of(inputs[scale_at]) == 1;
    if (!single &&
        std::mismatch(scale.rbegin(), scale.rend(), x.rbegin(), x.rend()).first != scale.rend()) {
      throw Failure(vendor::ERROR_RT_FAIL,
                    text("scale: expected one element, or the last sizes of x's shape {}, found {}",
                         to_string(x), to_string(scale)));
    }
    if (!is_empty(inputs[offset_at]) && shape_of(inputs[offset_at]) != scale) {
      throw Failure(vendor::ERROR_RT_FAIL,
                    text("offset: expected the scale's shape {}, or no elements, found {}",
                         to_string(scale), to_string(shape_of(inputs[offset_at]))));
    }
    const vendor::TensorDesc& counted = inputs[single ? x_at : scale_at];
    if (elements_of(counted) % kElementUnit != 0) {
      fail(Status::invalid_tensor_dim,
           "{} has {} elements ({} bytes), but a card quantises only a multiple of {}. Pad it",
           single ? "x" : "scale", elements_of(counted), bytes_of(counted), kElementUnit);
    }
  }

  Plan plan(const Descs& inputs, const vendor::TensorDesc& output) const override {
    const vendor::TensorDesc expected = infer_output(inputs);
    check_type("output", output, {DataType::int8});
    check_shapes(inputs);
    atb::check_output_shape("output", shape_of(output), shape_of(expected));

    const Index scales = elements_of(inputs[scale_at]);
    const Index offsets = elements_of(inputs[offset_at]);
    const Index cols = scales == 1 ? shape_of(output).back() : scales;
    const Index rows = elements_of(output) / cols;
    return {[=](const Pointers& at, const Options& options) {
      const auto* const scale = reinterpret_cast<const Half*>(at[scale_at]);
      const auto* const offset = reinterpret_cast<const std::int8_t*>(at[offset_at]);
      try {
        quantize({reinterpret_cast<const Half*>(at[x_at]), rows, cols},
                 {{scale, scale + scales}, {offset, offset + offsets}, Runtime::mindie},
                 {reinterpret_cast<std::int8_t*>(at[output_at]), rows, cols}, options);
      } catch (const Error& error) {
        if (error.tensor().empty()) throw;
        throw BadValues(error.tensor() == "x" ? x_at : scale_at,
                        text("has a value that is refused: {}", error.cause()));
      }
    }};
  }
};

template <class From, class To>
void cast(const std::uint8_t* source, Index count, std::uint8_t* target) {
  const DefaultFloatMode float_mode;
  const auto* const values = reinterpret_cast<const From*>(source);
  std::transform(values, values + count, reinterpret_cast<To*>(target),
                 [](From value) { return static_cast<To>(value); });
}

struct Conversion {
  aclDataType from;
  aclDataType to;
  void (*run)(const std::uint8_t* source, Index count, std::uint8_t* target);
};

// ATB knows those with bfloat16 too, and refuses them later, for this chip.
constexpr Conversion kConversions[] = {
    {ACL_FLOAT, ACL_FLOAT16, cast<float, Half>},
    {ACL_FLOAT16, ACL_FLOAT, cast<Half, float>},
    {ACL_INT32, ACL_INT64, cast<std::int32_t, std::int64_t>},
    {ACL_INT64, ACL_INT32, cast<std::int64_t, std::int32_t>},
    {ACL_FLOAT, ACL_BF16, nullptr},
    {ACL_BF16, ACL_FLOAT, nullptr},
    {ACL_FLOAT16, ACL_BF16, nullptr},
    {ACL_BF16, ACL_FLOAT16, nullptr},
};

class Cast final : public SingleKernel {
 public:
  explicit Cast(aclDataType result) : SingleKernel(kName, {"x"}), result_(result) {}

 private:
  const Conversion& conversion_of(const vendor::TensorDesc& x) const {
    atb::check_format("x", static_cast<atb::Format>(x.format), {atb::Format::nd});
    for (const Conversion& conversion : kConversions) {
      if (conversion.from == x.dtype && conversion.to == result_) return conversion;
    }
    fail(Status::invalid_tensor_ini_match,
         "x is {} and outTensorType {}, but a cast goes between float32 and float16, or between "
         "int32 and int64",
         type_name(x.dtype), type_name(result_));
  }

  vendor::TensorDesc infer_output(const Descs& inputs) const override {
    conversion_of(inputs[0]);
    check_not_bfloat16("x", inputs[0].dtype);
    return describe(result_, shape_of(inputs[0]));
  }

  Plan plan(const Descs& inputs, const vendor::TensorDesc& output) const override {
    const auto run = conversion_of(inputs[0]).run;
    check_type("output", output, {static_cast<DataType>(result_)});
    const vendor::TensorDesc expected = infer_output(inputs);
    check_not_bfloat16("output", result_);
    atb::check_output_shape("output", shape_of(output), shape_of(expected));
    const Index count = elements_of(output);
    return {[=](const Pointers& at, const Options&) { run(at[0], count, at[1]); }};
  }

  aclDataType result_;
};

std::unique_ptr<Builtin> make_elewise(const Param& param) {
  check_reserved("rsv", param.rsv);
  check_reserved("quantParam.rsv", param.quantParam.rsv);
  check_reserved("mulsParam.rsv", param.mulsParam.rsv);
  if (param.elewiseType == Param::ELEWISE_CAST) return std::make_unique<Cast>(param.outTensorType);
  if (param.elewiseType == Param::ELEWISE_QUANT_PER_CHANNEL) return std::make_unique<Quantize>();
  mistake(
      text("elewiseType: expected ELEWISE_CAST or ELEWISE_QUANT_PER_CHANNEL, found {}. A 310P "
           "refuses ELEWISE_QUANT, and the other types are not emulated",
           static_cast<int>(param.elewiseType)));
}

}  // namespace
}  // namespace linsparse::cann

template <>
atb::Status atb::CreateOperation(const infer::ElewiseParam& param, Operation** operation) {
  return linsparse::cann::create_operation("ElewiseParam", operation,
                                           [&] { return linsparse::cann::make_elewise(param); });
}
