// The fast path against the dense reference.
#include "engine/decoded_tiles.h"
#include "engine/plan.h"
#include "support/guarded.h"
#include "support/testing.h"

namespace linsparse::test {
namespace {

class Product : public EachKernelSet {
 protected:
  static void expect_exact(const Problem& p, int threads = 1) {
    SCOPED_TRACE(to_string({p.x.rows(), p.dense.rows(), p.dense.cols(), threads}));
    const Int32Matrix sums = reference::accumulate(p.x, p.dense, p.bias);
    EXPECT_TRUE(same_bits(accumulate(p.x, p.weight, p.bias, options(threads)), sums));
    const HalfMatrix expected = p.expected();
    EXPECT_TRUE(same_bits(p.run_once(options(threads)), expected));
    const Layer layer = p.layer(options(threads));
    EXPECT_TRUE(same_bits(layer(p.x), expected));
    EXPECT_TRUE(same_bits(layer.weight(), p.dense));
    EXPECT_TRUE(
        same_bits(Layer::from_dense(p.dense, p.bias, p.scales, options(threads))(p.x), expected));
  }
};
ON_EACH_KERNEL_SET(Product);

TEST_P(Product, IsExactForEveryRowCountOfTheMicroKernels) {
  for (Index m = 1; m <= 34; ++m) {
    expect_exact({m, 88, 290, Distribution::bell, std::uint64_t(m)});
    expect_exact({m, 88, 290, Distribution::lowbit, std::uint64_t(m)});
    if (m <= 13) expect_exact({m, 88, 290, Distribution::uniform, std::uint64_t(m)});
  }
}

TEST_P(Product, IsExactAtEdgeSizes) {
  std::uint64_t seed = 0;
  for (const Index n : {1, 15, 16, 17, 64, 127, 128, 129, 144, 257}) {
    for (const Index k : {1, 31, 32, 33, 255, 256, 257, 513}) {
      ++seed;
      expect_exact({Index(seed % 13 + 1), n, k, Distribution(seed / 3 % 6), seed});
    }
  }
}

TEST_P(Product, IsExactOnSeededShapesAtAnyThreadCount) {
  SplitMix64 random(1);
  for (std::uint64_t seed = 0; seed < 16; ++seed) {
    const Problem problem(random.between(1, 70), random.between(1, 600), random.between(1, 1500),
                          Distribution(random() % 6), seed);
    expect_exact(problem, static_cast<int>(random.between(1, 9)));
  }
}

TEST_P(Product, IsExactWhenThreadsSplitKOrRows) {
  expect_exact({1, 100, 20000, Distribution::bell, 1}, 8);
  expect_exact({19, 130, 5000, Distribution::bell, 2}, 8);
  expect_exact({1100, 40, 300, Distribution::bell, 3}, 8);
  expect_exact({1100, 40, 300, Distribution::bell, 4}, 1);
  expect_exact({17000, 3, 5, Distribution::bell, 5}, 2);
}

TEST_P(Product, IsExactOnExtremeValues) {
  for (const int x : {-128, 127}) {
    for (const int weight : {-128, 127, -8, 7, -9, 8, -16, 15, -17, 16}) {
      for (const Index m : {1, 4, 12}) {
        expect_exact({Int8Matrix::Constant(m, 512, std::int8_t(x)),
                      Int8Matrix::Constant(16, 512, std::int8_t(weight))});
      }
    }
  }
}

TEST_P(Product, IsExactAtTheLargestK) {
  Problem problem(Int8Matrix::Constant(2, kMaxK, -128), Int8Matrix::Constant(2, kMaxK, -128));
  problem.bias = {0, 16384};
  expect_exact(problem);
  const Int32Matrix sums = accumulate(problem.x, problem.weight, problem.bias, options());
  EXPECT_EQ(sums(0, 0), INT32_MAX - 16383);
  EXPECT_EQ(sums(0, 1), INT32_MAX);
  EXPECT_EQ(accumulate(problem.x, problem.weight, problem.bias, options(1, {Model::ieee}))(0, 1),
            INT32_MIN);
}

TEST_P(Product, IsExactAndNarrowUpToTheMostOutliersOfEachWidth) {
  const auto scratch = std::make_unique<engine::TileScratch>();
  const Int8Matrix x = random_matrix(130, 256, Distribution::uniform, 1);
  for (const auto& [bits, next_bits] : {std::pair(4, 5), std::pair(5, 8)}) {
    const int largest = (1 << (bits - 1)) - 1;
    for (const Index outliers : {12, 13, 1024, 1025}) {
      for (const Index step : {1, 31}) {
        Int8Matrix dense = Int8Matrix::Constant(128, 256, std::int8_t(largest));
        const int values[] = {largest + 1, -largest - 2, -128, 127};
        for (Index i = 0; i < outliers; ++i) dense.data()[i * step] = std::int8_t(values[i % 4]);
        for (const Index m : {1, 3, 12, 130}) {
          if (m < 130 || outliers == 1024) expect_exact({x.topRows(m), dense});
        }
        const kernels::Tile tile =
            engine::DecodedTiles(dense, options()).smallest_tile(0, *scratch);
        EXPECT_EQ(tile.bits, outliers <= 1024 ? bits : next_bits);
        if (outliers <= 1024) {
          EXPECT_EQ(tile.outlier_count, outliers);
        }
      }
    }
  }
}

TEST_P(Product, IsExactWhereverOutliersCrowd) {
  SplitMix64 random(2);
  // The outliers fill one row, one column, one panel, the last corner, and the whole weight thinly.
  for (const auto& [rows, cols, count] :
       {std::tuple{1, 300, 400}, {150, 1, 400}, {16, 300, 900}, {3, 5, 40}, {150, 300, 200}}) {
    Int8Matrix dense = Int8Matrix::Constant(150, 300, 7);
    for (int i = 0; i < count; ++i) {
      dense(150 - random.between(1, rows), 300 - random.between(1, cols)) = std::int8_t(random());
    }
    for (const Index m : {1, 2, 7}) {
      expect_exact({random_matrix(m, 300, Distribution::uniform, m), dense});
    }
  }
}

TEST_P(Product, IsExactWhenAStripMixesWidths) {
  const Distribution blocks[] = {Distribution::lowbit, Distribution::uniform, Distribution::bell,
                                 Distribution::sparse, Distribution::m6};
  Int8Matrix dense(208, 5 * 256);
  for (Index i = 0; i < 5; ++i) fill_random(dense.middleCols(256 * i, 256), blocks[i], i);
  for (const Index m : {1, 2, 8, 9, 24, 25, 128}) {
    expect_exact({random_matrix(m, dense.cols(), Distribution::uniform, 1), dense},
                 m % 2 == 0 ? 4 : 1);
  }
}

TEST_P(Product, SaturatesOnlyFromTheFirstBiasThatOverflows) {
  Problem problem(Int8Matrix::Constant(1, 64, -128), Int8Matrix::Constant(1, 64, -128));
  for (const int beyond : {0, 1}) {
    problem.bias = {INT32_MAX - 64 * 128 * 128 + beyond};
    expect_exact(problem);
  }
}

TEST_P(Product, IgnoresValuesInPaddedRowsAndColumns) {
  for (const Index m : {1, 3, 12, 40}) {
    const Problem padded(m, 144, 288, Distribution::bell, 1);
    const CompressedView weight = {padded.weight.weight, padded.weight.index, 130, 260};
    const auto x = padded.x.leftCols(260);
    const HalfMatrix expected =
        reference::linear(x, padded.dense.topLeftCorner(130, 260), {}, padded.scales[0]);
    EXPECT_TRUE(same_bits(linear_sparse(x, weight, {}, padded.scales[0], options()), expected));
    EXPECT_TRUE(same_bits(Layer(weight, {}, padded.scales[0], options())(x), expected));
  }
}

TEST_P(Product, TakesAnyStrides) {
  const Problem p(70, 150, 300, Distribution::bell, 1);
  const Int8Matrix transposed_x = p.x.transpose();
  HalfMatrix transposed_output(150, 70);
  linear_sparse(transposed_x.transpose(), p.weight, p.bias, p.scales, transposed_output.transpose(),
                options());
  EXPECT_TRUE(same_bits(HalfMatrix(transposed_output.transpose()), p.expected()));

  const Int8View upside_down(&p.x(69, 0), 70, 300, -300, 1);
  EXPECT_TRUE(
      same_bits(p.layer(options())(upside_down), HalfMatrix(p.expected().colwise().reverse())));
}

TEST_P(Product, StaysInsideBuffersThatEndAtAGuardPage) {
  for (const Distribution distribution : {Distribution::bell, Distribution::uniform}) {
    for (const Index m : {1, 3, 13}) {
      const Problem p(m, 131, 259, distribution, m);
      const Guarded<std::int8_t> x(p.x.data(), p.x.size());
      const Guarded<std::int8_t> weight(p.weight.weight.data(), Index(p.weight.weight.size()));
      const Guarded<std::int8_t> index(p.weight.index.data(), Index(p.weight.index.size()));
      const Guarded<std::int8_t> dense(p.dense.data(), p.dense.size());
      const Guarded<std::int32_t> bias(p.bias.data(), 131);
      const Guarded<std::uint64_t> scales(p.scales.data(), 131);
      const Guarded<Half> output(m * 131);
      const Eigen::Map<HalfMatrix> result(output.data(), m, 131);
      linear_sparse({x.data(), m, 259}, weight, bias, scales, index, {output.data(), m, 131},
                    options());
      EXPECT_TRUE(same_bits(HalfMatrix(result), p.expected()));
      Layer(weight, bias, scales, index, 259, options())
          .run({x.data(), m, 259}, {output.data(), m, 131});
      EXPECT_TRUE(same_bits(HalfMatrix(result), p.expected()));
      EXPECT_EQ(compress({dense.data(), 131, 259}).weight, compress(p.dense).weight);
    }
  }
}

TEST_P(Product, PreparedWeightsAreSmall) {
  const auto share = [](Distribution distribution) {
    return double(Problem(1, 1008, 992, distribution, 1).layer(options()).size_in_bytes()) /
           (1008 * 992);
  };
  EXPECT_LE(share(Distribution::m6), 0.55);
  EXPECT_LE(share(Distribution::bell), 0.58);
  EXPECT_LE(share(Distribution::lowbit), 0.66);
  EXPECT_LE(share(Distribution::uniform), 1.1);
  const Layer small = Problem(1, 128, 320, Distribution::lowbit, 1).layer(options());
  EXPECT_LE(double(small.size_in_bytes()), 0.66 * 128 * 320);
}

TEST(Plan, Has4TasksForEachOf64ThreadsAtOneRow) {
  EXPECT_GE(engine::Plan({4096, 4096}, 1, 64).tasks(), 256);
  EXPECT_GE(engine::Plan({3584, 18944}, 1, 64).tasks(), 256);
}

}  // namespace
}  // namespace linsparse::test
