// ATB's Transdata, from ND to NZ.
#include "cann/nz.h"
#include "cann/operations/builtin.h"

namespace linsparse::cann {
namespace {

using atb::DataType;
using Param = vendor::infer::TransdataParam;

void check_input_type(const vendor::TensorDesc& x) {
  // ATB knows bfloat16 too, and refuses it later, for this chip.
  if (x.dtype == ACL_BF16) return check_type("x", x, {DataType::bfloat16});
  check_type("x", x, {DataType::int8, DataType::float16});
}

/// x as matrices of bytes.
struct Matrices {
  explicit Matrices(const vendor::TensorDesc& x) {
    const Shape shape = shape_of(x);
    if (shape.size() != 2 && shape.size() != 3) {
      fail(Status::invalid_tensor_dim, "x: expected shape [r, c] or [b, r, c], found {}",
           to_string(shape));
    }
    element_size = atb::element_size(static_cast<DataType>(x.dtype));
    count = shape.size() == 3 ? shape[0] : 1;
    rows = shape[shape.size() - 2];
    row_bytes = shape.back() * element_size;
  }

  Index element_size;
  Index count;
  Index rows;
  Index row_bytes;
};

class Transdata final : public SingleKernel {
 public:
  explicit Transdata(const Param& param) : SingleKernel("TransdataOperation", {"x"}) {
    check_reserved("rsv", param.rsv);
    if (param.transdataType != Param::ND_TO_FRACTAL_NZ) {
      mistake(text("transdataType: expected ND_TO_FRACTAL_NZ, the one that is emulated, found {}",
                   static_cast<int>(param.transdataType)));
    }
  }

 private:
  vendor::TensorDesc infer_output(const Descs& inputs) const override {
    check_input_type(inputs[0]);
    check_not_bfloat16("x", inputs[0].dtype);
    const Matrices x(inputs[0]);
    return describe(inputs[0].dtype,
                    {x.count, ceil_div(x.row_bytes, kNzStripBytes), round_up(x.rows, kNzRowUnit),
                     kNzStripBytes / x.element_size},
                    ACL_FORMAT_FRACTAL_NZ);
  }

  Plan plan(const Descs& inputs, const vendor::TensorDesc& output) const override {
    check_input_type(inputs[0]);
    check_type("output", output, {static_cast<DataType>(inputs[0].dtype)},
               {atb::Format::fractal_nz});
    atb::check_output_shape("output", shape_of(output), shape_of(infer_output(inputs)));
    return {[x = Matrices(inputs[0])](const Pointers& at, const Options&) {
      for (Index i = 0; i < x.count; ++i) {
        to_nz(at[0] + i * x.rows * x.row_bytes, x.rows, x.row_bytes,
              at[1] + i * nz_size(x.rows, x.row_bytes));
      }
    }};
  }
};

}  // namespace
}  // namespace linsparse::cann

template <>
atb::Status atb::CreateOperation(const infer::TransdataParam& param, Operation** operation) {
  return linsparse::cann::create_operation("TransdataParam", operation, [&] {
    return std::make_unique<linsparse::cann::Transdata>(param);
  });
}
