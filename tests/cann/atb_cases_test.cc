// The cases of ATB's own tests, through ATB's interface.
#include "cann/on_card.h"
#include "support/test_data.h"

namespace card_test {
namespace {

using linsparse::test::CsvRow;

atb::TensorDesc desc_in(const CsvRow& row, const std::string& tensor) {
  static const std::map<std::string, aclDataType> types = {
      {"float", ACL_FLOAT}, {"float16", ACL_FLOAT16}, {"int8", ACL_INT8},
      {"int16", ACL_INT16}, {"int32", ACL_INT32},     {"int64", ACL_INT64},
      {"uint8", ACL_UINT8}, {"uint64", ACL_UINT64},   {"bool", ACL_BOOL}};
  static const std::map<std::string, aclFormat> formats = {
      {"nd", ACL_FORMAT_ND}, {"nhwc", ACL_FORMAT_NHWC}, {"fractal_nz", ACL_FORMAT_FRACTAL_NZ}};
  Shape shape;
  for (const std::string& size : linsparse::test::split(row.at(tensor + "_shape"), 'x')) {
    shape.push_back(std::stol(size));
  }
  return desc_of(types.at(row.at(tensor + "_dtype")), shape,
                 formats.at(row.at(tensor + "_format")));
}

/// A weight of values from −5 … 4, whose rows repeat with an odd period, and that weight on the
/// card.
struct CaseWeight {
  static constexpr Index kPeriod = 7;

  CaseWeight(Index n, Index k) : rows(kPeriod, k) {
    linsparse::SplitMix64 random(1);
    for (Index i = 0; i < rows.size(); ++i) rows.data()[i] = std::int8_t(random.between(-5, 4));
    linsparse::Int8Matrix dense(n, k);
    for (Index row = 0; row < n; ++row) std::memcpy(&dense(row, 0), &rows(row % kPeriod, 0), k);
    const linsparse::Compressed compressed = linsparse::compress(dense);
    weight =
        tensor_of(desc_of(ACL_INT8, {Index(compressed.weight.size())}), compressed.weight.data());
    index = tensor_of(desc_of(ACL_INT8, {Index(compressed.index.size())}), compressed.index.data());
  }

  linsparse::Int8Matrix rows;
  atb::Tensor weight;
  atb::Tensor index;
};

class AtbCases : public OnCard {
 protected:
  /// Returns the first status that is not 0, and leaves its stage in `stage`.
  atb::Status try_case(const CsvRow& row) {
    stage = "create";
    atb::infer::LinearSparseParam param{row.at("transpose_a") == "1", row.at("transpose_b") == "1",
                                        std::uint32_t(std::stoi(row.at("tiling_k"))),
                                        std::uint32_t(std::stoi(row.at("tiling_n")))};
    param.rsv[0] = row.at("reserved_nonzero") == "1" ? 1 : 0;
    atb::Operation* created = nullptr;
    if (const atb::Status status = CreateOperation(param, &created)) return status;
    const OwnedOperation operation(created);

    stage = "infer_shape";
    atb::SVector<atb::TensorDesc> descs;
    for (const char* tensor : {"x", "weight", "bias", "deq_scale", "index"}) {
      descs.push_back(desc_in(row, tensor));
    }
    const CaseWeight* weight = nullptr;
    if (row.at("weight_is_dense_compress_first") == "1") {
      const Shape shape = shape_of(descs[1]);
      weight = &weights.try_emplace(shape, shape[0], shape[1]).first->second;
      descs[1].shape = weight->weight.desc.shape;
      descs[4].shape = weight->index.desc.shape;
    }
    atb::SVector<atb::TensorDesc> outputs;
    if (const atb::Status status = operation->InferShape(descs, outputs)) return status;

    stage = "setup";
    atb::VariantPack pack;
    for (const atb::TensorDesc& desc : descs) pack.inTensors.push_back({desc});
    pack.outTensors = {{row.at("out_shape").empty() ? outputs[0] : desc_in(row, "out")}};
    if (const atb::Status status = setup(*operation, pack)) return status;
    stage = "";
    if (weight != nullptr) check_output(*operation, descs, *weight);
    return weight == nullptr ? -1 : 0;
  }

  /// Checks the first and the last row.
  void check_output(atb::Operation& operation, const atb::SVector<atb::TensorDesc>& descs,
                    const CaseWeight& weight) {
    const Index k = weight.rows.cols();
    const Index m = atb::Utils::GetTensorNumel(descs[0]) / k;
    const Index n = atb::Utils::GetTensorNumel(descs[2]);
    const auto x = linsparse::random_matrix(m, k, linsparse::Distribution::uniform, 1);
    const auto bias = linsparse::random_bias(n, 2);
    const auto scales = linsparse::random_deq_scales(n, 3);
    atb::SVector<atb::Tensor> inputs{tensor_of(descs[0], x.data()), weight.weight,
                                     tensor_of(descs[2], bias.data()),
                                     tensor_of(descs[3], scales.data()), weight.index};
    inputs[1].desc = descs[1];
    const Bits actual = download(run(operation, inputs));
    for (const Index row : {Index{0}, m - 1}) {
      const auto dots = linsparse::reference::accumulate(x.row(row), weight.rows, {});
      Bits expected(n);
      for (Index j = 0; j < n; ++j) {
        expected[j] =
            linsparse::reference::dequantize(dots.data()[j % dots.size()], bias[j], scales[j]);
      }
      EXPECT_TRUE(std::equal(expected.begin(), expected.end(), &actual[row * n]));
    }
  }

  std::string stage;
  std::map<Shape, CaseWeight> weights;
};

TEST_F(AtbCases, GiveAtbsStatusAtAtbsStage) {
  SKIP_WITHOUT_TEST_DATA();
  const std::vector<CsvRow> rows = linsparse::test::read_csv("atb_cases.csv");
  ASSERT_EQ(rows.size(), 119U);
  for (const CsvRow& row : rows) {
    if (row.at("device") == "Ascend910B") continue;  // It tests that another chip is refused.
    SCOPED_TRACE(row.at("suite") + " " + row.at("row"));
    if (const int expected = std::stoi(row.at("expected_code"))) {
      EXPECT_REPORT(try_case(row), expected, "");
    } else {
      EXPECT_OK(try_case(row));
    }
    EXPECT_EQ(stage, row.at("failing_stage"));
  }
}

}  // namespace
}  // namespace card_test
