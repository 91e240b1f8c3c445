#include "linsparse/cases.h"

#include <algorithm>
#include <utility>

#include "format/checks.h"
#include "support/text.h"
#include "testing/judge.h"
#include "testing/recipes.h"

namespace linsparse {
namespace {

const std::vector<testing::Recipe>& recipes() {
  // Never destroyed: threads may still use it while the process exits.
  static const auto& kRecipes = *new std::vector<testing::Recipe>([] {
    std::vector<testing::Recipe> all = testing::weight_recipes();
    for (testing::Recipe& recipe : testing::rounding_recipes()) all.push_back(std::move(recipe));
    return all;
  }());
  return kRecipes;
}

bool is_within_manual(const testing::Recipe& recipe) {
  try {
    output_shape(recipe.x_shape, recipe.n, /*strict=*/true);
    return true;
  } catch (const Error&) {
    return false;
  }
}

/// Everything but the name and the compressed bytes.
Case ordinary_case(const Shape& x_shape, Index n, Distribution distribution, SplitMix64& random) {
  const Shape output = output_shape(x_shape, n);
  Case inputs;
  inputs.x_shape = x_shape;
  inputs.m = output.size() == 3 ? output[0] * output[1] : output[0];
  inputs.n = n;
  inputs.k = detail::checked_cols("weight", n, x_shape.back());
  inputs.x.resize(inputs.m * inputs.k);
  inputs.dense.resize(n * inputs.k);
  fill_random({inputs.x.data(), inputs.m, inputs.k}, Distribution::uniform, random());
  fill_random({inputs.dense.data(), n, inputs.k}, distribution, random());
  inputs.bias = random_bias(n, random());
  inputs.deq_scale = random_deq_scales(n, random());
  return inputs;
}

/// Mixes the name in, so that cases differ from each other, and adding one changes no other.
SplitMix64 random_for(std::string_view name, std::uint64_t seed) {
  for (const char letter : name) seed = SplitMix64(seed)() + static_cast<unsigned char>(letter);
  return SplitMix64(seed);
}

testing::Judge judge_of(const Case& inputs, const Options& options) {
  const auto check_size = [&](const char* member, const std::vector<std::int8_t>& values,
                              Index rows) {
    if (static_cast<Index>(values.size()) == rows * detail::checked_cols(member, rows, inputs.k))
      return;
    fail_at({"", member}, Status::invalid_tensor_size, "expected {} values for shape {}, found {}",
            rows * inputs.k, to_string({rows, inputs.k}), values.size());
  };
  check_size("x", inputs.x, inputs.m);
  if (!inputs.x_shape.empty()) {
    output_shape(inputs.x_shape, inputs.n);
    const Shape& shape = inputs.x_shape;
    if (shape.back() != inputs.k || shape[0] * (shape.size() == 3 ? shape[1] : 1) != inputs.m) {
      fail_at({"", "x_shape"}, Status::invalid_tensor_dim,
              "expected m = {} rows of k = {}, found {}", inputs.m, inputs.k, to_string(shape));
    }
  }
  if (inputs.dense.empty() && inputs.weight.empty()) {
    fail(Status::invalid_tensor_size,
         "case: expected a weight, compressed or dense, found neither");
  }
  if (inputs.dense.empty())
    return {inputs.x_view(), inputs.compressed(), inputs.bias, inputs.deq_scale, options};
  check_size("dense", inputs.dense, inputs.n);
  return {inputs.x_view(), inputs.dense_view(), inputs.bias, inputs.deq_scale, options};
}

}  // namespace

void testing::compress_weight(Case& inputs) {
  Compressed compressed = compress(inputs.dense_view(), inputs.mode);
  inputs.weight = std::move(compressed.weight);
  inputs.index = std::move(compressed.index);
}

void testing::aim_bias(Case& inputs, Index row, const std::vector<std::int64_t>& accumulators) {
  reference::accumulate(inputs.x_view().block(row, 0, 1, inputs.k), inputs.dense_view(), {},
                        {inputs.bias.data(), 1, inputs.n});
  for (Index j = 0; j < inputs.n; ++j) {
    inputs.bias[j] = static_cast<std::int32_t>(accumulators[j] - inputs.bias[j]);
  }
}

void Case::fill_expected(MatrixView<Half> output, const Numerics& numerics) const {
  judge_of(*this, {}).fill_expected(output, numerics);
}

std::vector<std::string> case_names(bool strict) {
  std::vector<std::string> names;
  for (const testing::Recipe& recipe : recipes()) {
    if (!strict || is_within_manual(recipe)) names.emplace_back(recipe.name);
  }
  return names;
}

std::vector<std::string> probe_names() {
  return {"exact_sums",       "scale_bits",     "accumulator_bits", "double_rounding",
          "float16_overflow", "int32_overflow", "shifted_scales"};
}

Case make_case(std::string_view name, std::uint64_t seed) {
  const auto recipe =
      std::find_if(recipes().begin(), recipes().end(),
                   [&](const testing::Recipe& other) { return other.name == name; });
  if (recipe == recipes().end()) {
    fail(Status::invalid_param, "case: expected a name from the suite, such as {}, found \"{}\"",
         recipes().front().name, name);
  }
  SplitMix64 random = random_for(name, seed);
  Case inputs = ordinary_case(recipe->x_shape, recipe->n, recipe->distribution, random);
  inputs.name = name;
  inputs.covers = recipe->covers;
  if (recipe->prepare != nullptr) recipe->prepare(inputs, random);
  if (inputs.weight.empty()) testing::compress_weight(inputs);
  return inputs;
}

Case random_case(const Shape& x_shape, Index n, Distribution distribution, Mode mode,
                 std::uint64_t seed, bool strict) {
  output_shape(x_shape, n, strict);
  SplitMix64 random(seed);
  Case inputs = ordinary_case(x_shape, n, distribution, random);
  inputs.name = text("{}_m{}_k{}_n{}{}", name(distribution), inputs.m, inputs.k, n,
                     mode == Mode::high ? "_high" : "");
  inputs.covers = "a chosen shape and distribution";
  inputs.mode = mode;
  testing::compress_weight(inputs);
  check_weight(inputs.compressed(), strict);
  return inputs;
}

Finding check(const Case& inputs, HalfView actual, const Tolerance& tolerance,
              const Options& options) {
  const testing::Judge judge = judge_of(inputs, options);
  Finding finding{judge.compare(actual, tolerance, options.numerics), judge.identify(actual)};
  if (!inputs.x_shape.empty()) finding.comparison.shape = output_shape(inputs.x_shape, inputs.n);
  return finding;
}

Finding check(const Case& inputs, const Case& used, HalfView actual, const Tolerance& tolerance,
              const Options& options) {
  Finding finding = check(inputs, actual, tolerance, options);
  const auto note = [&](const char* name, auto member) {
    if (inputs.*member != used.*member) finding.edited_inputs.emplace_back(name);
  };
  note("x", &Case::x);
  note("weight", &Case::weight);
  note("index", &Case::index);
  note("bias", &Case::bias);
  note("deq_scale", &Case::deq_scale);
  note("dense", &Case::dense);
  return finding;
}

std::string report(const Finding& finding) {
  std::string lines;
  for (const std::string& input : finding.edited_inputs) {
    lines += text("the backend changed its input {}, which it may only read\n", input);
  }
  if (!finding.verdict.other_layout.empty()) {
    return lines + summary(finding.comparison) + "\n" + report(finding.verdict);
  }
  return lines + report(finding.comparison) +
         (finding.comparison.differing > 0 ? report(finding.verdict) : "");
}

}  // namespace linsparse
