// The C API gives the C++ one's bits, and turns every failure into a status.
#include "linsparse/c_api.h"

#include <vector>

#include "support/testing.h"

namespace linsparse::test {
namespace {

using ::testing::HasSubstr;

class CApi : public ::testing::Test {
 protected:
  static constexpr Index kM = 5, kN = 200, kK = 300;

  static std::uint16_t* bits(HalfMatrix& values) {
    return reinterpret_cast<std::uint16_t*>(values.data());
  }
  linsparse_status run(const linsparse_options* options = nullptr) {
    return linsparse_linear_sparse(p.x.data(), kM, &weight, p.bias.data(), p.scales.data(),
                                   bits(output), options, &error);
  }

  Problem p{kM, kN, kK, Distribution::bell, 1};
  linsparse_weight weight{p.weight.weight.data(),
                          static_cast<Index>(p.weight.weight.size()),
                          p.weight.index.data(),
                          static_cast<Index>(p.weight.index.size()),
                          kN,
                          kK};
  HalfMatrix output = HalfMatrix::Zero(kM, kN);
  linsparse_error error{};
  linsparse_comparison comparison{};
};

TEST_F(CApi, TheReferenceTakesEveryOptionThatAppliesToIt) {
  const auto linear = [&](const linsparse_options& options) {
    return linsparse_reference_linear(p.x.data(), kM, p.dense.data(), kN, kK, p.bias.data(),
                                      p.scales.data(), bits(output), &options, &error);
  };
  linsparse_options options{};
  options.model = "ieee,scale_bits=19";
  options.threads = 3;
  ASSERT_EQ(linear(options), LINSPARSE_OK);
  EXPECT_TRUE(same_bits(output, p.expected({Model::ieee, 19})));
  options.threads = -1;
  EXPECT_EQ(linear(options), LINSPARSE_INVALID_PARAM);
  EXPECT_THAT(error.message, HasSubstr("threads"));
  options.threads = 1;
  options.strict = 1;
  EXPECT_EQ(linear(options), LINSPARSE_INVALID_TENSOR_DIM);
  EXPECT_EQ(LINSPARSE_INVALID_TENSOR_INI_MATCH, static_cast<int>(Status::invalid_tensor_ini_match));
}

TEST_F(CApi, RunsTheOperatorWithEveryOption) {
  ASSERT_EQ(run(), LINSPARSE_OK);
  EXPECT_TRUE(same_bits(output, p.expected()));

  p.scales[0] = make_deq_scale(1e9F);
  p.bias.assign(kN, 1 << 20);
  const Numerics numerics{Model::ieee, 19, Accumulator::truncate16, Overflow::saturate};
  for (Index set = 0; const char* kernels = linsparse_kernels(set); ++set) {
    EXPECT_EQ(kernels, available_kernels().at(set));
    const linsparse_options options{"ieee", "truncate16", "saturate", kernels, 19, 0, 2};
    ASSERT_EQ(run(&options), LINSPARSE_OK);
    EXPECT_TRUE(same_bits(output, p.expected(numerics)));
  }
  EXPECT_STREQ(linsparse_kernels(static_cast<Index>(available_kernels().size()) - 1), "portable");
  EXPECT_EQ(linsparse_kernels(-1), nullptr);
  EXPECT_EQ(linsparse_version(), version());
}

TEST_F(CApi, RunsTheStagesAndTheReference) {
  Int32Matrix sums(kM, kN);
  ASSERT_EQ(
      linsparse_accumulate(p.x.data(), kM, &weight, p.bias.data(), sums.data(), nullptr, nullptr),
      LINSPARSE_OK);
  ASSERT_EQ(
      linsparse_dequantize(sums.data(), kM, kN, p.scales.data(), bits(output), nullptr, nullptr),
      LINSPARSE_OK);
  EXPECT_TRUE(same_bits(output, p.expected()));

  Int8Matrix dense(kN, kK);
  output.setZero();
  ASSERT_EQ(linsparse_reference_decompress(&weight, dense.data(), nullptr), LINSPARSE_OK);
  ASSERT_EQ(linsparse_reference_linear(p.x.data(), kM, dense.data(), kN, kK, p.bias.data(),
                                       p.scales.data(), bits(output), nullptr, nullptr),
            LINSPARSE_OK);
  EXPECT_TRUE(same_bits(output, p.expected()));
}

TEST_F(CApi, QuantizesAloneAndInALayer) {
  HalfMatrix x = (p.x.cast<float>() / 7).cast<Half>();
  const std::uint16_t scale = to_bits(Half(0.13F));
  const std::int8_t offset = -3;
  const linsparse_quantization quantization{&scale, &offset, 1, "mindie"};
  p.x = reference::quantize(x, {{from_bits(scale)}, {offset}, Runtime::mindie});

  Int8Matrix fast(kM, kK), plain(kM, kK);
  ASSERT_EQ(linsparse_quantize(bits(x), kM, kK, &quantization, fast.data(), nullptr, nullptr),
            LINSPARSE_OK);
  ASSERT_EQ(linsparse_reference_quantize(bits(x), kM, kK, &quantization, plain.data(), nullptr),
            LINSPARSE_OK);
  EXPECT_TRUE(same_bits(fast, p.x));
  EXPECT_TRUE(same_bits(plain, p.x));

  linsparse_layer* layers[2] = {};
  ASSERT_EQ(linsparse_layer_create(&weight, p.bias.data(), p.scales.data(), &quantization,
                                   &layers[0], nullptr, nullptr),
            LINSPARSE_OK);
  ASSERT_EQ(linsparse_layer_from_dense(p.dense.data(), kN, kK, p.bias.data(), p.scales.data(),
                                       &quantization, &layers[1], nullptr, nullptr),
            LINSPARSE_OK);
  for (linsparse_layer* layer : layers) {
    EXPECT_EQ(linsparse_layer_run_float16(layer, bits(x), kM, bits(output.setZero()), nullptr),
              LINSPARSE_OK);
    EXPECT_TRUE(same_bits(output, p.expected()));
    EXPECT_EQ(linsparse_layer_run(layer, p.x.data(), kM, bits(output.setZero()), nullptr),
              LINSPARSE_OK);
    EXPECT_TRUE(same_bits(output, p.expected()));
    linsparse_layer_destroy(layer);
  }
}

TEST_F(CApi, BoundsAWeightThatDoesNotCompress) {
  const Int8Matrix dense = random_matrix(kN, kK, Distribution::uniform, 2);
  std::int64_t size = 0;
  ASSERT_EQ(linsparse_compress_bound(kN, kK, &size, nullptr), LINSPARSE_OK);
  std::vector<std::int8_t> buffer(size);
  EXPECT_EQ(linsparse_compress(dense.data(), kN, kK, nullptr, buffer.data(), size - 1, &weight,
                               nullptr, &error),
            LINSPARSE_INVALID_TENSOR_SIZE);
  EXPECT_THAT(error.message, HasSubstr(std::to_string(size) + " bytes or more"));

  Int8Matrix decoded(kN, kK);
  ASSERT_EQ(linsparse_compress(dense.data(), kN, kK, "high", buffer.data(), size, &weight, nullptr,
                               nullptr),
            LINSPARSE_OK);
  ASSERT_EQ(linsparse_decompress(&weight, decoded.data(), nullptr, nullptr), LINSPARSE_OK);
  EXPECT_TRUE(same_bits(decoded, dense));
}

TEST_F(CApi, DescribesFailures) {
  linsparse_options options{};
  options.strict = 1;
  EXPECT_EQ(run(&options), LINSPARSE_INVALID_TENSOR_DIM);
  options = {};
  const std::string long_name(1000, 'x');
  options.kernels = long_name.c_str();
  EXPECT_EQ(run(&options), LINSPARSE_UNAVAILABLE_KERNELS);
  EXPECT_EQ(std::string(error.message).size(), sizeof(error.message) - 1);
  EXPECT_EQ(error.block, -1);

  p.weight.weight[read_index_entry(p.weight.index, 2).offset] = 0;
  EXPECT_EQ(run(), LINSPARSE_CORRUPT_WEIGHT);
  EXPECT_EQ(error.block, 2);
  p.scales[7] = ~std::uint64_t{0};
  EXPECT_EQ(run(), LINSPARSE_INVALID_SCALE);
  weight.n = Index{1} << 24;
  EXPECT_EQ(run(), LINSPARSE_CORRUPT_INDEX);
  weight.weight_size = -1;
  EXPECT_EQ(run(), LINSPARSE_INVALID_TENSOR_SIZE);
  weight.weight = nullptr;
  EXPECT_EQ(run(), LINSPARSE_INVALID_PARAM);
  EXPECT_STREQ(error.message, "weight: found a NULL pointer");
  EXPECT_EQ(linsparse_layer_run(nullptr, p.x.data(), kM, bits(output), nullptr),
            LINSPARSE_INVALID_PARAM);
}

TEST_F(CApi, ComparesBitsOrWithinATolerance) {
  HalfMatrix expected = output;
  output(1, 2) = from_bits(0x8000);
  ASSERT_EQ(linsparse_compare(bits(output), bits(expected), kM, kN, nullptr, &comparison, nullptr),
            LINSPARSE_OK);
  EXPECT_EQ(comparison.passed, 0);
  EXPECT_THAT(comparison.report, HasSubstr("[1, 2]"));
  ASSERT_EQ(linsparse_compare(bits(output), bits(expected), kM, kN, "atb", &comparison, nullptr),
            LINSPARSE_OK);
  EXPECT_EQ(std::tuple(comparison.passed, comparison.differing, comparison.mismatches),
            std::tuple(1, 1, 0));

  const std::int8_t bytes[] = {1, 2, 3};
  ASSERT_EQ(linsparse_compare_int8(bytes, bytes + 1, 1, 2, &comparison, nullptr), LINSPARSE_OK);
  EXPECT_EQ(comparison.mismatches, 2);
  const std::int32_t sums[] = {1, 1, 2};
  ASSERT_EQ(linsparse_compare_int32(sums, sums + 1, 1, 2, &comparison, nullptr), LINSPARSE_OK);
  EXPECT_EQ(comparison.mismatches, 1);
}

TEST_F(CApi, FailsABackendThatIsWrongOrEditsItsInputs) {
  EXPECT_EQ(linsparse_case_name(static_cast<Index>(case_names(true).size()), 1), nullptr);
  const linsparse_case* inputs = nullptr;
  EXPECT_EQ(linsparse_case_create("unheard_of", 1, &inputs, nullptr), LINSPARSE_INVALID_PARAM);
  ASSERT_EQ(linsparse_case_create(linsparse_case_name(0, 1), 7, &inputs, nullptr), LINSPARSE_OK);
  output = make_case(case_names(true)[0], 7).expected();
  const auto passes = [&] {
    EXPECT_EQ(linsparse_case_check(inputs, bits(output), nullptr, &comparison, nullptr, nullptr),
              LINSPARSE_OK);
    return comparison.passed == 1;
  };
  EXPECT_TRUE(passes());
  bits(output)[0] ^= 1;
  EXPECT_FALSE(passes());
  bits(output)[0] ^= 1;
  const_cast<std::int8_t*>(inputs->x)[0] ^= 1;
  EXPECT_FALSE(passes());
  linsparse_case_destroy(inputs);
}

}  // namespace
}  // namespace linsparse::test
