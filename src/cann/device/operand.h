// The memory that a kernel or a copy uses, and the checks that it may.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cann/device/memory.h"

namespace linsparse::cann {

constexpr Index kTensorAlignment = 32;

enum class Access {
  read,
  write,
  scratch,  ///< A workspace: it is written, and holds nothing of use afterwards.
};

/// Memory as the program names it.
struct Operand {
  std::string name;
  const void* pointer;
  Extent extent;  ///< From `pointer`. With no bytes, the pointer is not looked at.
  Access access;
};

/// An operand that is known to lie in a block.
struct Region {
  std::string name;
  std::shared_ptr<Block> block;  ///< Null if it has no bytes, or is plain host memory.
  Extent extent;                 ///< From the block's start.
  Access access;
  /// A hash of pinned bytes when their copy was queued, which shows if the host changes them.
  std::optional<std::size_t> digest = {};

  bool writes() const { return access != Access::read; }
  /// The host address of its first byte.
  std::uint8_t* open() const;
};

/// One side of a copy, which may be any memory. Throws if it is freed, or overruns its block.
Region locate(const Memory& memory, const Operand& operand);

/// A kernel's operands. Throws also unless each is aligned memory of `device`, and if one that is
/// written overlaps another.
std::vector<Region> locate_on_device(const Memory& memory, const std::vector<Operand>& operands,
                                     int device);

/// Throws if the two share a byte.
void check_apart(const Region& written, const Region& other);

}  // namespace linsparse::cann
