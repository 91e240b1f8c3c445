// The test vectors: weights from the vendor's compressor, and ATB's own test cases.
#include "support/test_data.h"
#include "support/testing.h"

namespace linsparse::test {
namespace {

struct Case {
  explicit Case(const std::string& folder)
      : x(read_npy<std::int8_t>(folder + "/x.npy")),
        weight(read_npy<std::int8_t>(folder + "/weight.npy")),
        index(read_npy<std::int8_t>(folder + "/index.npy")),
        bias(read_npy<std::int32_t>(folder + "/bias.npy")),
        scales(read_npy<std::uint64_t>(folder + "/deq_scale.npy")) {}

  CompressedView compressed() const { return {weight, index, bias.size(), x.cols()}; }
  HalfMatrix run_once(const Options& options) const {
    return linear_sparse(x, weight, bias, scales, index, options);
  }
  Layer layer(const Options& options) const {
    return {weight, bias, scales, index, x.cols(), options};
  }

  Int8Matrix x, weight, index;
  Int32Matrix bias;
  Matrix<std::uint64_t> scales;
};

Int8Matrix as_row(const std::vector<std::int8_t>& bytes) {
  return Eigen::Map<const Int8Matrix>(bytes.data(), 1, static_cast<Index>(bytes.size()));
}

class Vectors : public EachKernelSet {
 protected:
  void SetUp() override { SKIP_WITHOUT_TEST_DATA(); }
};
ON_EACH_KERNEL_SET(Vectors);

TEST_P(Vectors, ValidCasesHoldAtAnyThreadCount) {
  const std::vector<CsvRow> manifest = read_csv("valid/manifest.csv");
  ASSERT_GE(manifest.size(), 26U);
  for (const CsvRow& row : manifest) {
    const std::string folder = "valid/" + row.at("name");
    SCOPED_TRACE(folder);
    const Case c(folder);
    const Int8Matrix dense = read_npy<std::int8_t>(folder + "/dense.npy");
    EXPECT_TRUE(same_bits(reference::decompress(c.compressed()), dense));
    for (const int threads : {1, 5}) {
      EXPECT_TRUE(same_bits(decompress(c.compressed(), options(threads)), dense));
      for (const Model model : {Model::documented, Model::ieee}) {
        const HalfMatrix expected =
            read_npy<Half>(folder + (model == Model::ieee ? "/output_ieee.npy" : "/output.npy"));
        EXPECT_TRUE(same_bits(c.run_once(options(threads, {model})), expected));
        EXPECT_TRUE(same_bits(c.layer(options(threads, {model}))(c.x), expected));
        EXPECT_TRUE(same_bits(reference::linear(c.x, dense, c.bias, c.scales, {model}), expected));
      }
      if (row.at("encoder_exact") == "1") {
        const Compressed compressed = compress(dense, parse_mode(row.at("mode")), options(threads));
        EXPECT_TRUE(same_bits(as_row(compressed.weight), c.weight));
        EXPECT_TRUE(same_bits(as_row(compressed.index), c.index));
      }
    }
  }
}

TEST_P(Vectors, InvalidCasesAreRefusedByNameAtAnyThreadCount) {
  const struct {
    const char* name;
    Status status;
    const char* fault;
  } cases[] = {
      {"early_end_mark", Status::corrupt_weight, "early end mark"},
      {"end_mark_missing", Status::corrupt_weight, "end mark is missing"},
      {"index_all_zero", Status::corrupt_index, "length of 0"},
      {"index_reserved_bit", Status::corrupt_index, "reserved bits"},
      {"index_too_short", Status::corrupt_index, "wrong size"},
      {"invalid_slot", Status::corrupt_weight, "invalid slot"},
      {"offset_past_end", Status::corrupt_index, "pass the end of weight"},
      {"raw_flag_on_coded_block", Status::corrupt_index, "raw block's length"},
      {"run_passes_64_bytes", Status::corrupt_weight, "passes the packet's 64 bytes"},
      {"run_passes_stream_end", Status::corrupt_weight, "passes the stream's end"},
      {"scale_is_nan", Status::invalid_scale, "NaN"},
      {"scale_mcb_mixed", Status::invalid_scale, "MCB"},
      {"scale_sign_extended", Status::invalid_scale, "sign-extended"},
      {"stored_length_too_short", Status::corrupt_weight, "stored length is too short"},
      {"unknown_mode", Status::corrupt_weight, "unknown mode"},
      {"weight_is_dense", Status::corrupt_weight, "may be dense"},
      {"weight_truncated", Status::corrupt_index, "truncated"},
      {"wrong_stream_size", Status::corrupt_weight, "wrong stream size"},
      {"xor_even_mismatch", Status::corrupt_weight, "XOR mismatch at even"},
      {"xor_mismatch", Status::corrupt_weight, "XOR mismatch"},
  };
  for (const auto& [name, status, fault] : cases) {
    SCOPED_TRACE(name);
    const Case c(std::string("invalid/") + name);
    for (const int threads : {1, 5}) {
      EXPECT_TRUE(is_error(error_of([&] { c.run_once(options(threads)); }), status, fault));
      EXPECT_TRUE(is_error(error_of([&] { c.layer(options(threads)); }), status, fault));
    }
    if (status != Status::invalid_scale) {
      EXPECT_TRUE(is_error(error_of([&] { reference::decompress(c.compressed()); }), status, ""));
    }
  }
}

TEST_P(Vectors, NumericsMatchExactArithmetic) {
  const std::pair<const char*, Numerics> columns[] = {
      {"documented", {}},
      {"ieee", {Model::ieee}},
      {"scale_bits_19", {Model::documented, 19}},
      {"round16", {Model::documented, 32, Accumulator::round16}},
      {"truncate16", {Model::documented, 32, Accumulator::truncate16}}};
  const std::vector<CsvRow> rows = read_csv("numerics.csv");
  ASSERT_GE(rows.size(), 512U);
  for (const CsvRow& row : rows) {
    const std::int32_t dot = std::stoi(row.at("dot"));
    const std::int32_t bias = std::stoi(row.at("bias"));
    const std::uint64_t word = std::stoull(row.at("deq_scale"), nullptr, 16);
    for (const auto& [column, numerics] : columns) {
      SCOPED_TRACE(row.at("dot") + " " + row.at("bias") + " " + row.at("deq_scale") + " " + column);
      const int expected = std::stoi(row.at(column), nullptr, 16);
      Half output;
      dequantize({&dot, 1, 1}, {&bias, 1}, word, {&output, 1, 1}, options(1, numerics));
      EXPECT_EQ(to_bits(output), expected);
      EXPECT_EQ(reference::dequantize(dot, bias, word, numerics), expected);
    }
  }
}

TEST_P(Vectors, SwitchesMatchExactArithmetic) {
  const std::pair<const char*, Numerics> columns[] = {
      {"documented", {}},
      {"half_up16", {Model::documented, 32, Accumulator::half_up16}},
      {"documented_infinity", {Model::documented, 32, Accumulator::float32, Overflow::infinity}},
      {"ieee_saturate", {Model::ieee, 32, Accumulator::float32, Overflow::saturate}}};
  const std::vector<CsvRow> rows = read_csv("switches.csv");
  ASSERT_GE(rows.size(), 207U);
  for (const CsvRow& row : rows) {
    const std::int32_t sum = std::stoi(row.at("accumulator"));
    const std::uint64_t word = std::stoull(row.at("word"), nullptr, 16);
    for (const auto& [column, numerics] : columns) {
      SCOPED_TRACE(row.at("accumulator") + " " + row.at("word") + " " + column);
      const int expected = std::stoi(row.at(column), nullptr, 16);
      EXPECT_EQ(to_bits(dequantize({&sum, 1, 1}, word, options(1, numerics))(0, 0)), expected);
      EXPECT_EQ(reference::dequantize(sum, 0, word, numerics), expected);
    }
  }
}

atb::TensorDesc describe(const CsvRow& row, const std::string& tensor) {
  using atb::DataType;
  static const std::map<std::string, DataType> types = {
      {"float", DataType::float32}, {"float16", DataType::float16}, {"int8", DataType::int8},
      {"int16", DataType::int16},   {"int32", DataType::int32},     {"int64", DataType::int64},
      {"uint8", DataType::uint8},   {"uint64", DataType::uint64},   {"bool", DataType::boolean}};
  static const std::map<std::string, atb::Format> formats = {
      {"nd", atb::Format::nd},
      {"nhwc", atb::Format::nhwc},
      {"fractal_nz", atb::Format::fractal_nz}};
  atb::TensorDesc desc = {
      types.at(row.at(tensor + "_dtype")), formats.at(row.at(tensor + "_format")), {}};
  for (const std::string& size : split(row.at(tensor + "_shape"), 'x')) {
    desc.shape.push_back(std::stol(size));
  }
  return desc;
}

/// Values from −5 … 4 that repeat with a long odd period, which is quick to make at any size.
const Compressed& atb_weight(const Shape& shape, Int8Matrix& dense) {
  static std::map<Shape, Compressed> cache;
  static const std::vector<std::int8_t> pattern = [] {
    SplitMix64 random(1);
    std::vector<std::int8_t> values(65537 + 16384);
    for (std::int8_t& value : values) value = static_cast<std::int8_t>(random.between(-5, 4));
    return values;
  }();
  dense.resize(shape[0], shape[1]);
  for (Index row = 0; row < dense.rows(); ++row) {
    std::memcpy(&dense(row, 0), &pattern[row * dense.cols() % 65537], dense.cols());
  }
  if (cache.count(shape) == 0) cache[shape] = compress(dense);
  return cache[shape];
}

/// Executes a case that ATB accepts, and checks the output's first and last columns.
void execute(const atb::LinearSparseOperation& operation, const std::vector<atb::TensorDesc>& descs,
             const Int8Matrix& dense, const Compressed& weight) {
  const atb::TensorDesc output_desc = operation.infer_shape(descs);
  const Index n = dense.rows();
  const Shape& x_shape = descs[0].shape;
  const Index m = x_shape.size() == 3 ? x_shape[0] * x_shape[1] : x_shape[0];
  const Int8Matrix x = random_matrix(m, dense.cols(), Distribution::uniform, 1);
  const std::vector<std::int32_t> bias = random_bias(n, 2);
  const std::vector<std::uint64_t> scales = random_deq_scales(n, 3);
  HalfMatrix output(m, n);
  operation.execute({{descs[0], x.data(), x.size()},
                     {descs[1], weight.weight.data(), descs[1].shape[0]},
                     {descs[2], bias.data(), 4 * n},
                     {descs[3], scales.data(), 8 * n},
                     {descs[4], weight.index.data(), descs[4].shape[0]}},
                    {output_desc, output.data(), 2 * output.size()});
  constexpr Index kChecked = 8;
  for (const Index first : {Index{0}, n - kChecked}) {
    EXPECT_TRUE(same_bits(HalfMatrix(output.middleCols(first, kChecked)),
                          reference::linear(x, dense.middleRows(first, kChecked),
                                            {&bias[first], kChecked}, {&scales[first], kChecked})));
  }
}

TEST_P(Vectors, AtbCasesGiveAtbsStatusAtAtbsStage) {
  const std::vector<CsvRow> rows = read_csv("atb_cases.csv");
  ASSERT_EQ(rows.size(), 119U);
  for (const CsvRow& row : rows) {
    if (row.at("device") == "Ascend910B") continue;
    SCOPED_TRACE(row.at("suite") + " " + row.at("row"));
    std::string stage = "create";
    const std::optional<Error> error = error_of([&] {
      atb::LinearSparseParam param = {row.at("transpose_a") == "1", row.at("transpose_b") == "1",
                                      static_cast<std::uint32_t>(std::stoi(row.at("tiling_k"))),
                                      static_cast<std::uint32_t>(std::stoi(row.at("tiling_n")))};
      param.rsv[0] = row.at("reserved_nonzero") == "1" ? 1 : 0;
      const int threads = std::stoi(row.at("row")) % 2 == 0 ? 1 : 5;
      const atb::LinearSparseOperation operation(param, options(threads));

      stage = "infer_shape";
      std::vector<atb::TensorDesc> descs;
      for (const char* tensor : {"x", "weight", "bias", "deq_scale", "index"}) {
        descs.push_back(describe(row, tensor));
      }
      Int8Matrix dense;
      const Compressed* weight = nullptr;
      if (row.at("weight_is_dense_compress_first") == "1") {
        weight = &atb_weight(descs[1].shape, dense);
        descs[1].shape = {static_cast<Index>(weight->weight.size())};
        descs[4].shape = {static_cast<Index>(weight->index.size())};
      }
      EXPECT_EQ(descs[4].shape[0], std::stol(row.at("index_len_passed")));
      const atb::TensorDesc inferred = operation.infer_shape(descs);

      stage = "setup";
      operation.setup(descs, row.at("out_shape").empty() ? inferred : describe(row, "out"));

      stage = "";
      ASSERT_NE(weight, nullptr);
      execute(operation, descs, dense, *weight);
    });
    EXPECT_EQ(error ? static_cast<int>(error->status()) : 0, std::stoi(row.at("expected_code")));
    EXPECT_EQ(stage, row.at("failing_stage"));
  }
}

}  // namespace
}  // namespace linsparse::test
