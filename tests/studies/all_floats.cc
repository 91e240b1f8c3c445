// Sends every float32 through each kernel set's float16 rounding, as the multiplier of an
// accumulator of 1, and compares with the reference. Arguments, if any, name the kernel sets.
#include <atomic>
#include <cstdio>
#include <numeric>

#include "linsparse/linsparse.h"
#include "support/parallel.h"

namespace {

using namespace linsparse;

constexpr Index kChunk = 1 << 14;
constexpr Index kChunks = (Index{1} << 32) / kChunk;

/// Adds to each set's mismatches, and returns how many floats it tried.
Index try_chunk(Index chunk, Model model, const std::vector<std::string>& sets,
                std::vector<std::atomic<Index>>& mismatches) {
  const bool is_finite = (chunk * kChunk >> 23 & 0xFF) != 0xFF;
  if (model == Model::documented && !is_finite) return 0;  // That model refuses them.
  std::vector<std::uint64_t> floats(kChunk);
  std::iota(floats.begin(), floats.end(), chunk * kChunk);
  std::vector<std::uint16_t> expected(kChunk);
  for (Index i = 0; i < kChunk; ++i) expected[i] = reference::round_to_half(floats[i], model);

  const Int32Matrix ones = Int32Matrix::Ones(1, kChunk);
  for (std::size_t set = 0; set < sets.size(); ++set) {
    const HalfMatrix actual = dequantize(ones, floats, {{model}, false, 1, sets[set]});
    Index wrong = 0;
    for (Index i = 0; i < kChunk; ++i) wrong += to_bits(actual.data()[i]) != expected[i] ? 1 : 0;
    mismatches[set] += wrong;
  }
  return kChunk;
}

}  // namespace

int main(int argc, char** argv) {
  const auto sets =
      argc > 1 ? std::vector<std::string>(argv + 1, argv + argc) : available_kernels();
  bool all_agree = true;
  for (const Model model : {Model::ieee, Model::documented}) {
    std::vector<std::atomic<Index>> mismatches(sets.size());
    std::atomic<Index> tried{0};
    parallel_for(kChunks, default_threads(), [&](Index chunk, int /*worker*/) {
      tried += try_chunk(chunk, model, sets, mismatches);
    });
    for (std::size_t set = 0; set < sets.size(); ++set) {
      std::printf("%s, %s: %td mismatches in %td floats\n", sets[set].c_str(),
                  std::string(name(model)).c_str(), mismatches[set].load(), tried.load());
      all_agree = all_agree && mismatches[set] == 0;
    }
  }
  return all_agree ? 0 : 1;
}
