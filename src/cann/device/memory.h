// The blocks of device memory and of pinned host memory, by address.
//
// A device address is real address space that cannot be read or written, so the host faults on it
// as it does beside a card. The block's bytes are elsewhere, in its `Storage`.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <string>

#include "cann/device/pending_uses.h"
#include "cann/device/storage.h"

namespace linsparse::cann {

/// A 300I Duo has two chips.
constexpr int kDeviceCount = 2;
/// In place of a device's number, for pinned memory.
constexpr int kHost = -1;

struct Block {
  std::uintptr_t address = 0;
  Index size = 0;      ///< As the program asked.
  Index capacity = 0;  ///< With the padding that a card adds, which the program may use.
  Index span = 0;      ///< With the unused addresses that follow.
  int device = kHost;
  bool freed = false;
  std::shared_ptr<Storage> storage;  ///< Shared with a copy or a kernel while that runs.
  PendingUses pending;

  bool is_pinned() const { return device == kHost; }
  Index offset_of(const void* pointer) const;
  /// Such as "a device block of 4096 bytes at 0x7f3a40000000".
  std::string describe() const;
  /// Throws if the host has written past the end of this pinned block.
  void check_not_overrun(std::string_view name) const;
};

class Memory {
 public:
  /// On a device, or pinned on `kHost`.
  void* allocate(std::size_t size, int device);
  void free(void* pointer, bool pinned);

  /// The block, live or lately freed, whose span holds the address; or null.
  std::shared_ptr<Block> find(const void* pointer) const;
  /// Whether the address is a device's, in a block or not.
  bool is_on_device(const void* pointer) const;

 private:
  /// Address space that is handed out once, in order, so that a stale pointer finds no new block.
  struct Arena {
    Index size;
    Index used = 0;
    Index blocks = 0;
  };
  using Arenas = std::map<std::uintptr_t, Arena>;

  std::uintptr_t take_device_addresses(Index span);
  void unmap_if_unused(Arenas::iterator arena);
  void forget_oldest_freed();

  std::map<std::uintptr_t, std::shared_ptr<Block>> blocks_;
  Arenas arenas_;
  std::uintptr_t newest_arena_ = 0;
  std::deque<std::uintptr_t> freed_;  // Oldest first.
  Index freed_span_ = 0;
  std::array<Index, kDeviceCount> allocated_{};
};

}  // namespace linsparse::cann
