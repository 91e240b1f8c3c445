// Quantising against known answers and the reference, alone and inside a layer.
#include "linsparse/quantize.h"

#include <cfenv>

#include "support/guarded.h"
#include "support/test_data.h"
#include "support/testing.h"

namespace linsparse::test {
namespace {

class Quantize : public EachKernelSet {
 protected:
  static constexpr Runtime kRuntimes[] = {Runtime::vllm, Runtime::mindie};

  /// Every float16, with zeros for the NaNs.
  static HalfMatrix all_halves() {
    HalfMatrix x(2, 32768);
    for (int bits = 0; bits < 65536; ++bits) {
      x.data()[bits] = from_bits((bits & 0x7FFF) > 0x7C00 ? 0 : std::uint16_t(bits));
    }
    return x;
  }

  /// Magnitudes from 2⁻⁷ to 8.
  static HalfMatrix activations(Index m, Index k) {
    SplitMix64 random(m * k);
    return HalfMatrix::NullaryExpr(m, k, [&] {
      return from_bits(std::uint16_t(random.between(0x2000, 0x4800) | (random() & 0x8000)));
    });
  }

  static Quantization for_each_column(Index k, Runtime runtime, int lowest = 0x2000,
                                      int highest = 0x3000) {
    SplitMix64 random(k);
    Quantization quantization{{}, {}, runtime};
    for (Index col = 0; col < k; ++col) {
      quantization.scale.push_back(from_bits(std::uint16_t(random.between(lowest, highest))));
      quantization.offset.push_back(std::int8_t(random.between(-128, 127)));
    }
    return quantization;
  }
};
ON_EACH_KERNEL_SET(Quantize);

TEST_P(Quantize, GivesTheKnownAnswers) {
  SKIP_WITHOUT_TEST_DATA();
  const std::vector<CsvRow> rows = read_csv("activations.csv");
  ASSERT_FALSE(rows.empty());
  for (const CsvRow& row : rows) {
    const auto half = [&](const char* column) {
      return from_bits(std::uint16_t(std::stoi(row.at(column), nullptr, 16)));
    };
    const HalfMatrix x = HalfMatrix::Constant(1, 1, half("x"));
    for (const Runtime runtime : kRuntimes) {
      const Quantization q{
          {half("input_scale")}, {std::int8_t(std::stoi(row.at("input_offset")))}, runtime};
      const int expected = std::stoi(row.at(std::string(name(runtime))));
      ASSERT_EQ(quantize(x, q, options())(0, 0), expected) << row.at("x");
      ASSERT_EQ(reference::quantize(x, q)(0, 0), expected) << row.at("x");
    }
  }
}

TEST_P(Quantize, DividesForMindieOnlyWithAScaleForEachColumn) {
  // 82.5 / 11 is 7.5, which goes to 8. float16(1 / 11) is a little low, and gives 7.496.
  const HalfMatrix x = HalfMatrix::Constant(1, 2, Half(82.5F));
  const Half scale(11);
  EXPECT_EQ(quantize(x, {{scale, scale}, {}, Runtime::vllm}, options())(0, 1), 7);
  EXPECT_EQ(quantize(x, {{scale, scale}, {}, Runtime::mindie}, options())(0, 1), 8);
  EXPECT_EQ(quantize(x, {{scale}, {}, Runtime::mindie}, options())(0, 1), 7);
}

TEST_P(Quantize, AgreesWithTheReferenceOnEveryInput) {
  const HalfMatrix x = all_halves();
  for (const Runtime runtime : kRuntimes) {
    std::vector<Quantization> quantizations = {
        for_each_column(x.cols(), runtime),
        for_each_column(x.cols(), runtime, runtime == Runtime::mindie ? 1 : 0x101, 0x7BFF),
        {{Half(1)}, {}, runtime}};
    for (const int bits : {0x0101, 0x1939, 0x2E66, 0x7BFF}) {
      quantizations.push_back({{from_bits(std::uint16_t(bits))}, {std::int8_t(bits)}, runtime});
    }
    for (const Quantization& q : quantizations) {
      EXPECT_TRUE(same_bits(quantize(x, q, options(2)), reference::quantize(x, q)));
    }
  }
}

TEST_P(Quantize, TakesAnyWidthAndStridesAndStaysInsideThem) {
  for (const Index k : {1, 7, 17, 256, 300}) {
    const HalfMatrix x = activations(40, k);
    Quantization q = for_each_column(k, Runtime::vllm);
    q.scale.resize(k == 300 ? 1 : k);
    const Int8Matrix expected = reference::quantize(x, q);
    const Guarded<std::uint16_t> bits(reinterpret_cast<const std::uint16_t*>(x.data()), x.size());
    const Guarded<std::int8_t> output(x.size());
    quantize({reinterpret_cast<Half*>(bits.data()), 40, k}, q, {output.data(), 40, k}, options());
    EXPECT_TRUE(same_bits(Int8Matrix(Eigen::Map<Int8Matrix>(output.data(), 40, k)), expected));

    const HalfMatrix transposed_x = x.transpose();
    Int8Matrix transposed(k, 40);
    quantize(transposed_x.transpose(), q, transposed.transpose(), options());
    EXPECT_TRUE(same_bits(Int8Matrix(transposed.transpose()), expected));
  }
}

TEST_P(Quantize, IgnoresAndKeepsTheCallersRoundingMode) {
  const HalfMatrix x = activations(20, 300);
  const Quantization q = for_each_column(300, Runtime::mindie);
  const Int8Matrix expected = reference::quantize(x, q);
  std::fesetround(FE_UPWARD);
  const Int8Matrix actual = quantize(x, q, options());
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
  std::fesetround(FE_TONEAREST);
  EXPECT_TRUE(same_bits(actual, expected));
}

TEST_P(Quantize, HappensInsideALayerThatKnowsItsInput) {
  for (const Runtime runtime : kRuntimes) {
    for (const Index m : {1, 70}) {
      const HalfMatrix x = activations(m, 530);
      const Quantization q = for_each_column(530, runtime);
      const Problem p(reference::quantize(x, q), random_matrix(150, 530, Distribution::bell, 1));
      const Layer plain = p.layer(options());
      const Layer layer = plain.with_input(q);
      HalfMatrix output(m, 150);
      layer.run(x, output, 3);
      EXPECT_TRUE(same_bits(output, p.expected()));
      EXPECT_TRUE(same_bits(layer(p.x), output));
      EXPECT_EQ(layer.input()->offset, q.offset);
      EXPECT_EQ(plain.input(), nullptr);
      EXPECT_REFUSED(plain(x), invalid_tensor_ini_match, "no input_scale");
      EXPECT_REFUSED(layer.run(x, output, -1), invalid_param, "threads");
    }
  }
}

TEST_P(Quantize, NamesTheFirstNan) {
  HalfMatrix x = activations(100, 603);
  const Quantization q{{Half(0.1F)}};
  const Layer layer = Problem(1, 16, 603, Distribution::bell, 1).layer(options(4)).with_input(q);
  for (const auto& [row, col] : {std::pair(70, 602), std::pair(3, 0), std::pair(2, 300)}) {
    x(row, col) = from_bits(row == 3 ? 0xFE00 : 0x7C01);
    const std::string place = "x: row " + std::to_string(row) + ", column " + std::to_string(col);
    EXPECT_REFUSED(quantize(x, q, options(4)), invalid_param, place);
    EXPECT_REFUSED(reference::quantize(x, q), invalid_param, place);
    EXPECT_REFUSED(layer(x), invalid_param, place);
  }
}

TEST_P(Quantize, RefusesUnusableScales) {
  const HalfMatrix x = activations(2, 3);
  const Half one(1);
  for (const int bits : {0x0000, 0x8000, 0xBC00, 0x7C00, 0x7E00, 0x0100}) {
    EXPECT_REFUSED(quantize(x, {{one, from_bits(std::uint16_t(bits)), one}}, options()),
                   invalid_scale, "input_scale: column 1: expected a");
  }
  EXPECT_REFUSED(quantize(x, {}, options()), invalid_tensor_dim, "input_scale: expected k = 3");
  EXPECT_REFUSED(quantize(x, {{one}, {1, 2}}, options()), invalid_tensor_dim, "input_offset");
  const Layer layer = Problem(1, 16, 3, Distribution::bell, 1).layer(options());
  EXPECT_REFUSED(static_cast<void>(layer.with_input({{one, one}})), invalid_tensor_dim, "found 2");
  EXPECT_REFUSED(parse_runtime("npu"), invalid_param, "vllm or mindie");
}

}  // namespace
}  // namespace linsparse::test
