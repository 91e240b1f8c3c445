// Writing the bytes of 8 packets with no branch between them.
#pragma once

#include "kernels/generic/vector.h"

namespace linsparse::kernels {
namespace {

constexpr int kBunchPackets = 8;

/// A packet's layout is a word that says where its bytes go. The top bit marks a special packet.
constexpr bool is_special(std::uint64_t layout) { return layout >> 63 != 0; }

constexpr int kSpecialLength = 0xFF;

/// Calls `out = write(packet, layout, out)` for each packet, and returns null if one is special.
template <class Write>
LINSPARSE_INLINE std::uint8_t* write_bunch(const std::uint64_t* source, std::uint8_t* out,
                                           Write write) {
  // Layouts are read first. Many virtual machines disable speculative store bypass, and then every
  // load waits for earlier stores' addresses, which had better not wait for loads.
  std::uint64_t layouts[kBunchPackets];
  std::uint64_t any = 0;
  LINSPARSE_UNROLL
  for (int packet = 0; packet < kBunchPackets; ++packet) {
    layouts[packet] = source[packet];
    asm("" : "+r"(layouts[packet]));  // Keeps compilers from taking them through a vector.
    any |= layouts[packet];
  }
  LINSPARSE_UNROLL
  for (int packet = 0; packet < kBunchPackets; ++packet) out = write(packet, layouts[packet], out);
  return is_special(any) ? nullptr : out;
}

}  // namespace
}  // namespace linsparse::kernels
