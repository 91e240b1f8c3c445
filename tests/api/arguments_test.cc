// What the API takes, and what it refuses.
#include <cstdlib>

#include "support/testing.h"

namespace linsparse::test {
namespace {

class Arguments : public ::testing::Test {
 protected:
  Problem p{6, 128, 320, Distribution::bell, 1};
  const Options strict = {{}, true, 0, ""};
};

TEST_F(Arguments, MayBeVectorsMapsOrEigenVectors) {
  const std::vector<std::int8_t> x(p.x.data(), p.x.data() + p.x.size());
  const std::vector<std::uint8_t> weight(p.weight.weight.begin(), p.weight.weight.end());
  const std::vector<std::int64_t> scales(p.scales.begin(), p.scales.end());
  const Eigen::Map<const Eigen::VectorXi> bias(p.bias.data(), 128);
  EXPECT_TRUE(same_bits(linear_sparse({x.data(), 6, 320}, weight, bias, scales, p.weight.index),
                        p.expected()));
  EXPECT_REFUSED(Bias(Int32Matrix(4, 4).col(0)), invalid_tensor_dim, "contiguous");
  static_assert(!std::is_convertible_v<float, DeqScales>);
  static_assert(!std::is_convertible_v<std::vector<double>, DeqScales>);
}

TEST_F(Arguments, MayLackABiasOrHaveOneScale) {
  p.bias.assign(128, 0);
  p.scales.assign(128, make_deq_scale(0.01F));
  EXPECT_TRUE(same_bits(linear_sparse(p.x, p.weight, {}, p.scales[0]), p.expected()));
  EXPECT_TRUE(
      same_bits(linear_sparse(p.x, p.weight.weight, {}, p.scales, p.weight.index), p.expected()));
  EXPECT_REFUSED(linear_sparse(p.x, p.weight.weight, {}, p.scales[0], p.weight.index),
                 invalid_tensor_dim, "n is unknown");
}

TEST_F(Arguments, OfTheWrongShapeAreNamed) {
  HalfMatrix output(6, 127);
  EXPECT_REFUSED(linear_sparse(p.x.leftCols(300), p.weight, p.bias, p.scales), invalid_tensor_dim,
                 "x: expected k = 320");
  EXPECT_REFUSED(linear_sparse(p.x.topRows(0), p.weight, p.bias, p.scales), invalid_tensor_size,
                 "[0, ");
  EXPECT_REFUSED(linear_sparse(p.x, p.weight, {p.bias.data(), 5}, p.scales), invalid_tensor_dim,
                 "bias");
  EXPECT_REFUSED(Layer(p.weight, p.bias, {p.scales.data(), 5}), invalid_tensor_dim, "deq_scale");
  EXPECT_REFUSED(p.layer({}).run(p.x, output), invalid_tensor_dim,
                 "output: expected shape [6, 128]");
  EXPECT_REFUSED(decompress({{}, p.weight.index, 128, 320}), invalid_tensor_size, "weight");
  EXPECT_REFUSED(decompress({p.weight.weight, p.weight.index, 128, 600}), corrupt_index,
                 "wrong size");
  EXPECT_REFUSED(decompress({p.weight.weight, p.weight.index, 128, 352}), corrupt_weight, "n or k");
}

TEST_F(Arguments, PastTheLimitsAreRefusedBeforeAnyAllocation) {
  EXPECT_REFUSED(output_shape({1, kMaxK + 1}, 16), invalid_tensor_dim, "at most 131071");
  EXPECT_REFUSED(output_shape({INT64_MAX, INT64_MAX, 1}, 16), invalid_tensor_dim, "limit");
  EXPECT_REFUSED(decompress({p.weight.weight, p.weight.index, INT64_MAX, 2}), invalid_tensor_dim,
                 "limit");
  EXPECT_REFUSED(decompress({p.weight.weight, p.weight.index, -1, 2}), invalid_tensor_size,
                 "weight");
  EXPECT_REFUSED(Layer({p.weight.weight, p.weight.index, 1 << 28, 1024}, {}, p.scales[0]),
                 corrupt_index, "wrong size");
}

TEST_F(Arguments, UnderStrictMustBeWhatTheManualPromises) {
  EXPECT_TRUE(same_bits(p.run_once(strict), p.expected()));
  EXPECT_EQ(output_shape({256, 320}, 128, true), Shape({256, 128}));
  EXPECT_REFUSED(output_shape({257, 320}, 128, true), invalid_tensor_dim, "m to be at most 256");
  EXPECT_REFUSED(output_shape({1, 256}, 128, true), invalid_tensor_dim, "expected k");
  EXPECT_REFUSED(output_shape({1, 352}, 128, true), invalid_tensor_dim, "expected k");
  EXPECT_REFUSED(output_shape({1, 320}, 64, true), invalid_tensor_dim, "expected n");
  EXPECT_REFUSED(output_shape({1, 320}, 160, true), invalid_tensor_dim, "expected n");
  EXPECT_REFUSED(output_shape({1, 1, 320}, 128, true), invalid_tensor_dim, "strict: x");
  EXPECT_REFUSED(p.layer(strict)(Int8Matrix(257, 320)), invalid_tensor_dim, "m to be");

  p.weight.weight.resize(128 * 320 + 1);
  EXPECT_TRUE(same_bits(p.run_once({}), p.expected()));
  EXPECT_REFUSED(p.run_once(strict), invalid_tensor_dim, "weight: expected at most 40960 bytes");
}

TEST_F(Arguments, HoldOnlyScalesThatTheModelDefines) {
  const std::pair<std::uint64_t, const char*> refused[] = {
      {0xFFFFFFFFBF800000, "Widen through uint32"},
      {0x7F800000, "infinite or NaN"},
      {make_deq_scale(1, 3), "bit 36"}};
  for (const auto& [word, fault] : refused) {
    p.scales[17] = word;
    EXPECT_TRUE(is_error(error_of([&] { p.run_once({}); }), Status::invalid_scale, fault));
    EXPECT_REFUSED(p.expected(), invalid_scale, "column 17");
    EXPECT_TRUE(same_bits(p.run_once({{Model::ieee}, false, 0, ""}), p.expected({Model::ieee})));
  }
}

TEST_F(Arguments, HoldOnlyKnownOptions) {
  EXPECT_REFUSED(p.run_once({{}, false, -1, ""}), invalid_param, "threads");
  EXPECT_REFUSED(p.run_once({{Model::ieee, 20}, false, 0, ""}), invalid_param, "32 or 19");
  EXPECT_REFUSED(p.run_once({{}, false, 0, "sse9"}), unavailable_kernels, "portable");
  EXPECT_REFUSED(parse_accumulator("fp16"), invalid_param,
                 "float32, round16, truncate16 or half_up16");
}

TEST(KernelChoice, FollowsTheOptionThenTheEnvironmentThenTheBest) {
  const char* const outer = std::getenv("LINSPARSE_KERNELS");
  const std::string saved = outer != nullptr ? outer : "";
  setenv("LINSPARSE_KERNELS", "", 1);
  EXPECT_EQ(selected_kernels(), available_kernels().front());
  setenv("LINSPARSE_KERNELS", "portable", 1);
  EXPECT_EQ(selected_kernels(), "portable");
  setenv("LINSPARSE_KERNELS", "sse9", 1);
  EXPECT_REFUSED(selected_kernels(), unavailable_kernels, "LINSPARSE_KERNELS: \"sse9\"");
  EXPECT_EQ(selected_kernels({{}, false, 0, "portable"}), "portable");
  setenv("LINSPARSE_KERNELS", saved.c_str(), 1);
}

TEST(DeqScaleWords, HoldAFloatsBitsAndAShift) {
  EXPECT_EQ(make_deq_scale(-1), 0xBF800000U);
  EXPECT_EQ(make_deq_scale(1, 16), 0x1F3F800000U);
  EXPECT_REFUSED(make_deq_scale(1, 17), invalid_param, "shift");
  const DeqScaleFields fields = read_deq_scale(0x0003401240000000);
  EXPECT_EQ(fields.multiplier, 2);
  EXPECT_EQ(fields.shift, 3);
  EXPECT_EQ(fields.flags, 1 << 9);
  EXPECT_EQ(fields.reserved, 3);
}

class Atb : public Arguments {
 protected:
  using DataType = atb::DataType;

  std::vector<atb::TensorDesc> descs() const {
    std::vector<atb::TensorDesc> all;
    all.reserve(inputs.size());
    for (const atb::InTensor& input : inputs) all.push_back(input.desc);
    return all;
  }

  const Index weight_size = Index(p.weight.weight.size());
  std::vector<atb::InTensor> inputs = {
      {{DataType::int8, atb::Format::nd, {2, 3, 320}}, p.x.data(), p.x.size()},
      {{DataType::int8, atb::Format::fractal_nz, {weight_size}},
       p.weight.weight.data(),
       weight_size},
      {{DataType::int32, atb::Format::nd, {1, 128}}, p.bias.data(), 512},
      {{DataType::int64, atb::Format::nd, {128}}, p.scales.data(), 1024},
      {{DataType::int8, atb::Format::nd, {16}}, p.weight.index.data(), 16}};
  atb::LinearSparseOperation operation;
};

TEST_F(Atb, InfersAndExecutes) {
  const atb::TensorDesc desc = operation.infer_shape(descs());
  EXPECT_EQ(desc.shape, Shape({2, 3, 128}));
  HalfMatrix output(6, 128);
  operation.execute(inputs, {desc, output.data(), 2 * output.size()});
  EXPECT_TRUE(same_bits(output, p.expected()));
  EXPECT_REFUSED(operation.execute(inputs, {desc, output.data(), 100}), invalid_param, "output");
  EXPECT_REFUSED(operation.execute(inputs, {desc, output.data(), 2 * output.size() + 2}),
                 invalid_param, "exactly 1536 bytes");
  EXPECT_REFUSED(operation.execute(inputs, {desc, nullptr, 2 * output.size()}), invalid_param,
                 "null");
  EXPECT_REFUSED(atb::LinearSparseOperation({}, strict).infer_shape(descs()), invalid_tensor_dim,
                 "strict");
}

TEST_F(Atb, ChecksInAtbsOrder) {
  atb::TensorDesc output = {DataType::float16, atb::Format::nd, {6, 128}};
  EXPECT_REFUSED(operation.setup(descs(), output), invalid_tensor_dim, "output");
  inputs[1].desc.shape = {128 * 320 + 1};
  EXPECT_REFUSED(operation.setup(descs(), output), invalid_tensor_dim, "weight");
  output.dtype = DataType::float32;
  EXPECT_REFUSED(operation.setup(descs(), output), invalid_tensor_ini_match, "output");
  inputs[2].desc.dtype = DataType::int64;
  EXPECT_REFUSED(operation.setup(descs(), output), invalid_tensor_ini_match, "bias");
  output.shape = {Index{1} << 30, 128};
  EXPECT_REFUSED(operation.setup(descs(), output), invalid_tensor_size, "256 GiB");
  inputs[4].desc.shape = {};
  EXPECT_REFUSED(operation.setup(descs(), output), invalid_tensor_dim,
                 "compressIdx: expected rank");
  inputs[3].desc.shape = {0};
  EXPECT_REFUSED(operation.setup(descs(), output), invalid_tensor_size, "deqScale");
  inputs.pop_back();
  EXPECT_REFUSED(operation.setup(descs(), output), invalid_in_tensor_num, "found 4");
  EXPECT_REFUSED(atb::LinearSparseOperation({false, true, 8, 4}), invalid_param, "tilingN");
}

}  // namespace
}  // namespace linsparse::test
