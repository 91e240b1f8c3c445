#include "linsparse/compare.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cfenv>
#include <cmath>
#include <map>

#include "linsparse/generate.h"
#include "testing/comparing.h"

namespace linsparse {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Kind = Tolerance::Kind;

struct Pair {
  Pair(Index row_count, Index col_count)
      : rows(row_count),
        cols(col_count),
        actual(rows * cols, from_bits(0x3C00)),
        expected(actual) {}

  Comparison compared(const Tolerance& tolerance = {}) const {
    return compare({actual.data(), rows, cols}, {expected.data(), rows, cols}, tolerance);
  }

  Index rows;
  Index cols;
  std::vector<Half> actual;
  std::vector<Half> expected;
};

bool accepts(const char* tolerance, std::uint16_t actual, std::uint16_t expected) {
  Pair pair(1, 1);
  pair.actual[0].x = actual;
  pair.expected[0].x = expected;
  return pair.compared(parse_tolerance(tolerance)).passed;
}

// The definitions, an element at a time.

constexpr int kNotFinite = 1 << 20;

int plain_ulps(Half a, Half g) {
  const auto x = static_cast<float>(a);
  const auto y = static_cast<float>(g);
  if (x == y || (std::isnan(x) && std::isnan(y))) return 0;
  if (!std::isfinite(x) || !std::isfinite(y)) return kNotFinite;
  const auto place = [](int bits) { return bits < 0x8000 ? bits : 0x8000 - bits; };
  return std::abs(place(a.x) - place(g.x));
}

bool plain_mismatch(Half a, Half g, const Tolerance& tolerance) {
  if (tolerance.kind == Kind::exact) return a.x != g.x;
  const int ulps = plain_ulps(a, g);
  if (ulps == 0 || ulps == kNotFinite) return ulps != 0;
  if (tolerance.kind == Kind::ulp) return ulps > tolerance.ulps;
  const double golden = static_cast<float>(g);
  const double error = std::fabs(static_cast<float>(a) - golden);
  if (tolerance.kind == Kind::atb) return error > std::max(1.0, std::fabs(golden)) / 256;
  return 1000 * error > 1 + std::fabs(golden);
}

using Listed = std::vector<std::array<Index, 5>>;

Listed listed(const std::vector<Mismatch>& all) {
  Listed first;
  for (std::size_t i = 0; i < std::min<std::size_t>(all.size(), 5); ++i) {
    first.push_back(
        {all[i].row, all[i].col, all[i].actual, all[i].expected, all[i].ulps.value_or(kNotFinite)});
  }
  return first;
}

using Histogram = std::map<std::string_view, Index>;

Histogram histogram_of(const Comparison& result) {
  Histogram counts;
  for (const auto& [range, count] : result.histogram) counts[range] = count;
  return counts;
}

std::string_view plain_range(int ulps) {
  if (ulps <= 2) return std::array{"0", "1", "2"}.at(ulps);
  if (ulps == kNotFinite) return "inf or NaN";
  return ulps <= 16 ? "3-16" : ulps <= 256 ? "17-256" : "over 256";
}

void expect_plain_result(const Pair& pair, const Comparison& result) {
  std::vector<Mismatch> all;
  Histogram histogram;
  std::array<std::array<std::array<int, 2>, 64>, 16> cells{};
  for (Index i = 0; i < pair.rows * pair.cols; ++i) {
    const Half a = pair.actual[i];
    const Half g = pair.expected[i];
    const Mismatch at{i / pair.cols, i % pair.cols, a.x, g.x, plain_ulps(a, g)};
    const bool is_mismatch = plain_mismatch(a, g, result.tolerance);
    if (is_mismatch) all.push_back(at);
    ++cells.at(at.row / result.map.cell_rows).at(at.col / result.map.cell_cols)[is_mismatch];
    if (a.x != g.x) ++histogram[plain_range(plain_ulps(a, g))];
  }
  EXPECT_EQ(result.mismatches, static_cast<Index>(all.size()));
  EXPECT_EQ(histogram_of(result), histogram);
  EXPECT_EQ(listed(result.first), listed(all));
  std::stable_sort(all.begin(), all.end(), [](auto& a, auto& b) { return a.ulps > b.ulps; });
  EXPECT_EQ(listed(result.worst), listed(all));

  std::vector<std::string> lines;
  for (const auto& row : cells) {
    std::string line;
    for (const auto& [good, bad] : row) {
      if (good + bad > 0) line += bad == 0 ? '.' : good == 0 ? '#' : bad > good ? 'X' : 'x';
    }
    if (!line.empty()) lines.push_back(line);
  }
  EXPECT_EQ(result.map.lines, lines);
}

TEST(Compare, AgreesWithThePlainDefinitionsOnAnyShape) {
  SplitMix64 random(1);
  for (const auto& [rows, cols] : std::vector<std::pair<Index, Index>>{
           {7, 3}, {1, 9001}, {9001, 1}, {2500, 7}, {37, 300}, {3, 4097}, {19, 2049}}) {
    Pair pair(rows, cols);
    for (Index i = 0; i < rows * cols; ++i) {
      pair.expected[i].x = static_cast<std::uint16_t>(random());
      const std::int64_t reach = std::int64_t{1} << random.between(0, 16);
      pair.actual[i].x =
          pair.expected[i].x + (i % cols < cols / 3 ? 0 : random.between(-reach, reach));
    }
    for (const char* tolerance : {"exact", "ulp:3", "atb", "atb-old"}) {
      SCOPED_TRACE(to_string({rows, cols}) + tolerance);
      expect_plain_result(pair, pair.compared(parse_tolerance(tolerance)));
    }
  }
}

TEST(Compare, VendorCriteriaAreExactAtTheirBoundsInAnyRoundingMode) {
  for (const Kind kind : {Kind::atb, Kind::atb_old}) {
    // For every seventh float16, the last value above it that passes, and the first that fails.
    Pair pair(0, 2);
    for (int bits = 0; bits < 0x7B00; bits += 7, ++pair.rows) {
      const Half g = from_bits(bits);
      int pass = bits;
      for (int step = 1 << 14; step > 0; step /= 2) {
        if (pass + step < 0x7C00 && !plain_mismatch(from_bits(pass + step), g, {kind}))
          pass += step;
      }
      pair.actual.insert(pair.actual.end(), {from_bits(pass), from_bits(pass + 1)});
      pair.expected.insert(pair.expected.end(), {g, g});
    }
    for (const int mode : {FE_UPWARD, FE_DOWNWARD, FE_TONEAREST}) {
      std::fesetround(mode);
      EXPECT_THAT(pair.compared({kind}).map.lines, ::testing::Each(".#"));
    }
  }
}

TEST(Compare, ZerosInfinitiesAndNans) {
  EXPECT_FALSE(accepts("exact", 0x8000, 0x0000));
  EXPECT_FALSE(accepts("exact", 0x7E01, 0x7E00));
  EXPECT_TRUE(accepts("exact", 0x7E00, 0x7E00));
  EXPECT_TRUE(accepts("ulp:2", 0x8001, 0x0001));
  EXPECT_FALSE(accepts("ulp:1", 0x8001, 0x0001));
  for (const char* tolerance : {"ulp:0", "ulp:65535", "atb", "atb-old"}) {
    SCOPED_TRACE(tolerance);
    EXPECT_TRUE(accepts(tolerance, 0x8000, 0x0000));
    EXPECT_TRUE(accepts(tolerance, 0xFE01, 0x7E00));
    EXPECT_TRUE(accepts(tolerance, 0x7C00, 0x7C00));
    EXPECT_FALSE(accepts(tolerance, 0xFC00, 0x7C00));
    EXPECT_FALSE(accepts(tolerance, 0x7C00, 0x7BFF));
    EXPECT_FALSE(accepts(tolerance, 0x7E00, 0x0000));
    EXPECT_FALSE(accepts(tolerance, 0x7C01, 0x7C00));
  }
}

TEST(Compare, TheOldCriterionAllowsOneInAThousand) {
  Pair pair(2, 1000);
  pair.actual[0] = pair.actual[1500] = Half(2.0F);
  EXPECT_TRUE(pair.compared({Kind::atb_old}).passed);
  EXPECT_FALSE(pair.compared({Kind::atb}).passed);
  pair.actual[7] = Half(2.0F);
  EXPECT_FALSE(pair.compared({Kind::atb_old}).passed);
}

TEST(Compare, TheOldCriterionAllowsNoInfinityOrNan) {
  for (const std::uint16_t bits : {0x7E00, 0x7C00, 0xFC00}) {
    Pair pair(2, 1000);
    pair.actual[7].x = bits;
    EXPECT_FALSE(pair.compared({Kind::atb_old}).passed);
    EXPECT_THAT(summary(pair.compared({Kind::atb_old})),
                HasSubstr("allows 2, but no infinity or NaN"));
    std::swap(pair.actual, pair.expected);
    EXPECT_FALSE(pair.compared({Kind::atb_old}).passed);
  }
}

TEST(Compare, SameBitsTellsZerosApartAndLetsNanEqualItself) {
  HalfMatrix a = HalfMatrix::Zero(2, 3);
  a(0, 1) = from_bits(0x7E00);
  HalfMatrix b = a;
  EXPECT_TRUE(same_bits(a, b));
  EXPECT_TRUE(same_bits(a.transpose(), HalfMatrix(b.transpose())));
  EXPECT_FALSE(same_bits(a, b.topRows(1)));
  b(1, 2) = from_bits(0x8000);
  EXPECT_FALSE(same_bits(a, b));
  EXPECT_FALSE(same_bits(a.transpose(), b.transpose()));
}

TEST(Compare, IntegersAreAsManyUlpsApartAsTheyDiffer) {
  Int32Matrix expected = Int32Matrix::Constant(3, 5000, -1024);
  Int32Matrix actual = expected;
  actual.row(0).head(6).array() += 100'000;
  actual(1, 0) += 4;
  actual(1, 1) += 5;
  actual(2, 4999) = INT32_MAX;
  const Comparison result = compare(actual, expected);
  EXPECT_EQ(histogram_of(result), (Histogram{{"3-16", 2}, {"over 256", 7}}));
  EXPECT_THAT(listed(result.worst).front(),
              ElementsAre(2, 4999, INT32_MAX, -1024, INT32_MAX + Index{1024}));
  EXPECT_THAT(report(result), HasSubstr("actual       98976  expected       -1024  100000 ULP"));
  EXPECT_EQ(compare(actual, expected, {Kind::ulp, 4}).mismatches, 8);
  EXPECT_EQ(compare(actual, expected, {Kind::ulp, 65535}).mismatches, 7);
  EXPECT_EQ(compare(actual, expected, {Kind::atb}).mismatches, 8);

  const Int8Matrix low = Int8Matrix::Constant(1, 1, -128);
  const Int8Matrix high = Int8Matrix::Constant(1, 1, 127);
  EXPECT_TRUE(compare(low, low).passed);
  EXPECT_TRUE(compare(low, high, {Kind::ulp, 255}).passed);
  EXPECT_FALSE(compare(low, high, {Kind::ulp, 254}).passed);
  EXPECT_THAT(listed(compare(low, high).first).front(), ElementsAre(0, 0, -128, 127, 255));
}

TEST(Compare, TheErrorBalanceIsReportedAndNotEnforced) {
  Pair pair(1, 4);
  pair.expected = {Half(0.5F), Half(-1024.0F), Half(1.0F), from_bits(0x7E00)};
  pair.actual = {Half(0.5F - 0x1p-8F), Half(-1028.0F), Half(1 + 0x1p-10F), from_bits(0x7E01)};
  const Comparison result = pair.compared({Kind::atb});
  EXPECT_TRUE(result.passed);
  EXPECT_EQ(result.error_balance, (0x1p-8 + 0x1p-8 - 0x1p-10) / 4);
}

TEST(Compare, NamesALayoutOnlyIfEveryValueFitsIt) {
  const Int8Matrix expected = random_matrix(64, 64, Distribution::uniform, 1);
  Int8Matrix actual = expected.transpose();
  EXPECT_FALSE(compare(actual, expected).passed);
  EXPECT_THAT(report(compare(actual, expected)), HasSubstr("if the actual tensor is transposed"));
  ++actual(63, 5);
  EXPECT_EQ(compare(actual, expected).other_layout, "");

  // Here a transposed matrix is as near as the plain one, so rounding is the simpler cause.
  Pair pair(4, 4);
  ++pair.actual[1].x;
  EXPECT_EQ(pair.compared().other_layout, "");
}

TEST(Compare, StridesChangeNothing) {
  Pair pair(200, 2100);
  SplitMix64 random(2);
  for (int i = 0; i < 5000; ++i) pair.actual[random.between(0, 200 * 2100 - 1)].x += random() % 9;
  const HalfView transposed(pair.actual.data(), 300, 200, 1, 2100);
  Pair copy(300, 200);
  for (Index i = 0; i < 300 * 200; ++i) copy.actual[i] = transposed(i / 200, i % 200);
  expect_plain_result(copy, compare(transposed, {pair.expected.data(), 300, 200, 700, 1}));
}

TEST(Compare, TheReportShowsABadTile) {
  Pair pair(4, 80);
  for (Index i = 2 * 80; i < 4 * 80; ++i) pair.actual[i].x += i % 80 >= 64;
  pair.actual[3 * 80 + 1].x = 0x7C00;
  Comparison result = pair.compared();
  result.shape = {2, 2, 80};
  EXPECT_THAT(testing::position(result, result.worst[0]), ElementsAre(1, 1, 1));
  const std::string text = report(result);
  EXPECT_THAT(text, HasSubstr("33 of 320 elements differ (shape [2, 2, 80])\n"));
  EXPECT_THAT(text,
              HasSubstr("           1  32  ******************************\n  inf or NaN   1  *\n"));
  EXPECT_THAT(text, HasSubstr("first mismatches:\n  [1, 0, 64]  actual       1.001 (0x3C01)  "
                              "expected           1 (0x3C00)  1 ULP\n"));
  EXPECT_THAT(text, HasSubstr("worst mismatches:\n  [1, 1, 1]   actual         inf (0x7C00)"));
  EXPECT_THAT(text, HasSubstr("    0               32              64\n"
                              "  0 ........................................\n"
                              "  1 ........................................\n"
                              "  2 ................................########\n"
                              "  3 x...............................########\n"));
}

TEST(Compare, BadArgumentsAreRefused) {
  for (const char* name : {"", "ulp", "ulp:", "ulp:-1", "ulp:1x", "ulp:65536", "ulp:99999999999"}) {
    EXPECT_THROW(parse_tolerance(name), Error) << name;
  }
  for (const char* name : {"exact", "ulp:12", "atb", "atb-old"}) {
    EXPECT_EQ(to_string(parse_tolerance(name)), name);
  }
  const Pair pair(2, 3);
  EXPECT_THROW(compare({pair.actual.data(), 3, 2}, {pair.expected.data(), 2, 3}), Error);
  EXPECT_THROW(Pair(0, 3).compared(), Error);
}

}  // namespace
}  // namespace linsparse
