// Any matrix compresses to the same bytes on every kernel set, and comes back from every decoder.
#include <fuzzer/FuzzedDataProvider.h>

#include "decoders.h"
#include "linsparse/compress.h"
#include "linsparse/generate.h"

using namespace linsparse;

namespace {

// Stretches of noise, each with its own centre, spread and length of runs, reach every code and
// both sides of the line between coded and raw. Literal bytes follow, then it all repeats.
std::vector<std::int8_t> make_values(FuzzedDataProvider& input, Index count) {
  std::vector<std::int8_t> values;
  SplitMix64 random(input.ConsumeIntegral<std::uint8_t>());
  for (int stretches = input.ConsumeIntegralInRange(0, 6); stretches > 0; --stretches) {
    const Index end = Index(values.size()) + input.ConsumeIntegralInRange<Index>(1, count);
    const int centre = input.ConsumeIntegral<std::int8_t>();
    const int spread = input.ConsumeIntegral<std::uint8_t>();
    const int longest_run = input.ConsumeIntegralInRange(0, 100);
    while (Index(values.size()) < std::min(end, count)) {
      values.insert(values.end(), random.between(0, longest_run), static_cast<std::int8_t>(centre));
      values.push_back(static_cast<std::int8_t>(centre + random.between(0, spread)));
    }
  }
  for (const auto value : input.ConsumeRemainingBytes<std::int8_t>()) values.push_back(value);
  const auto period = static_cast<Index>(values.size());
  values.resize(count);
  for (Index i = period; period != 0 && i < count; ++i) values[i] = values[i - period];
  return {values.begin(), values.end()};
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  FuzzedDataProvider input(data, size);
  const auto [n, k] = fuzz::consume_shape(input);
  const Mode mode = input.ConsumeBool() ? Mode::high : Mode::low;
  const std::vector<std::int8_t> values = make_values(input, n * k);

  std::vector<Compressed> results;
  for (const std::string& kernels : available_kernels()) {
    Options options;
    options.kernels = kernels;
    options.threads = 1;
    results.push_back(compress({values.data(), n, k}, mode, options));
    fuzz::require(
        results.back().weight == results[0].weight && results.back().index == results[0].index,
        kernels + " writes the same bytes as the others");
  }
  const Compressed exact = results[0];  // A copy has no spare capacity to hide an overrun.
  const fuzz::Verdict verdict = fuzz::agreed_verdict(exact);
  fuzz::require(verdict.dense == values, "the values come back " + verdict.message);
  return 0;
}
