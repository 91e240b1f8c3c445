#include "kernels/gather_table.h"

namespace linsparse::kernels {

constexpr GatherTable kGatherTable = [] {
  constexpr int kHighValues = 243;
  GatherTable table{};
  for (int number = 0; number < 9 * kHighValues; ++number) {
    std::uint8_t* const entry =
        &table.shuffles[number % kHighValues * 256 + number / kHighValues * 16];
    std::uint8_t length = 0;
    for (int position = 0, counts = number; counts != 0; ++position, counts /= 3) {
      for (int copy = counts % 3; copy > 0; --copy) entry[length++] = position;
    }
  }
  return table;
}();

}  // namespace linsparse::kernels
