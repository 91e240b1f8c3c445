// Flips every stored bit of a few blocks in turn, and counts what the decoder notices.
#include <cstdio>

#include "linsparse/linsparse.h"

namespace {

using namespace linsparse;

void study(Distribution distribution, Mode mode) {
  const Int8Matrix dense = random_matrix(128, 256, distribution, 1);
  Compressed compressed = compress(dense, mode);
  Int8Matrix decoded(128, 256);
  Index refused = 0;
  Index harmless = 0;
  Index unnoticed = 0;
  Index in_dictionary = 0;
  for (std::size_t byte = 0; byte < compressed.weight.size(); ++byte) {
    for (int bit = 0; bit < 8; ++bit) {
      compressed.weight[byte] ^= static_cast<std::int8_t>(1 << bit);
      try {
        decompress(compressed, decoded);
        ++(decoded == dense ? harmless : unnoticed);
        // The four 40-byte headers: the first 128 stored bytes, then 8 of each 32 in the next 128.
        const bool in_header = byte < 128 || (byte < 256 && byte % 32 < 8);
        if (decoded != dense && in_header) ++in_dictionary;
      } catch (const Error&) {
        ++refused;
      }
      compressed.weight[byte] ^= static_cast<std::int8_t>(1 << bit);
    }
  }
  std::printf(
      "%-8s %-5s %-6s %7td flips: %7td refused, %5td harmless, %6td unnoticed (%td in headers); "
      "%.2f %% of harmful ones refused\n",
      std::string(name(distribution)).c_str(), std::string(name(mode)).c_str(),
      read_index_entry(compressed.index, 0).coded ? "coded" : "raw", refused + harmless + unnoticed,
      refused, harmless, unnoticed, in_dictionary,
      100 * static_cast<double>(refused) / static_cast<double>(refused + unnoticed));
}

}  // namespace

int main() {
  study(Distribution::bell, Mode::low);
  study(Distribution::pruned, Mode::low);
  study(Distribution::sparse, Mode::high);
  study(Distribution::uniform, Mode::low);
}
