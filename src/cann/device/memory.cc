#include "cann/device/memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <new>

#include "cann/device/failure.h"
#include "support/arithmetic.h"

namespace linsparse::cann {
namespace {

constexpr Index kDeviceBytes = Index{48} << 30;
constexpr Index kArenaBytes = Index{64} << 20;
constexpr Index kAlignment = 64;
constexpr Index kPaddingUnit = 32;

// A pinned block is followed by as many spare bytes again, up to a limit, so that a host which
// overruns it does no harm before that is reported. The first few are checked.
constexpr Index kMostSpareBytes = Index{16} << 20;
constexpr Index kCheckedSpareBytes = 64;

// How much is remembered of freed blocks.
constexpr std::size_t kMostFreedBlocks = 4096;
constexpr Index kMostFreedSpan = Index{64} << 30;

std::uintptr_t address_of(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

void* pointer_to(std::uintptr_t address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

/// The entry of `map` with the greatest key that is at most `address`, or the end.
template <class Map>
auto at_or_before(Map& map, std::uintptr_t address) {
  const auto next = map.upper_bound(address);
  return next == map.begin() ? map.end() : std::prev(next);
}

}  // namespace

Index Block::offset_of(const void* pointer) const {
  return static_cast<Index>(address_of(pointer) - address);
}

std::string Block::describe() const {
  return text("a {} block of {} bytes at {:#x}", is_pinned() ? "pinned host" : "device", size,
              address);
}

void Block::check_not_overrun(std::string_view name) const {
  if (!is_pinned()) return;
  const Index end = size + kCheckedSpareBytes;
  if (is_unwritten(storage->open(size, end) + size, kCheckedSpareBytes)) return;
  mistake(text("{} is in {}, and the host wrote past its end. Ask aclrtMallocHost for more bytes",
               name, describe()));
}

void* Memory::allocate(std::size_t size, int device) {
  const Index available = kDeviceBytes - (device == kHost ? 0 : allocated_.at(device));
  if (size > static_cast<std::size_t>(available)) {
    throw Failure(ACL_ERROR_RT_MEMORY_ALLOCATION,
                  text("there is no room for {} bytes: {} are available", size, available));
  }
  const auto block = std::make_shared<Block>();
  block->size = static_cast<Index>(size);
  block->device = device;
  if (block->is_pinned()) {
    block->capacity = block->size;
    block->span = block->size + std::min(block->size, kMostSpareBytes) + kCheckedSpareBytes;
    block->storage = std::make_shared<Storage>(block->span);
    block->address = address_of(block->storage->open(0, block->size + kCheckedSpareBytes));
  } else {
    block->capacity = round_up(block->size, kPaddingUnit) + kPaddingUnit;
    block->span = round_up(block->capacity, kAlignment) + kAlignment;
    block->storage = std::make_shared<Storage>(block->capacity);
    block->address = take_device_addresses(block->span);
    allocated_.at(device) += block->size;
  }
  blocks_.emplace(block->address, block);
  return pointer_to(block->address);
}

void Memory::free(void* pointer, bool pinned) {
  const std::shared_ptr<Block> block = find(pointer);
  if (!block) {
    mistake(text("{:#x} is in no live block. Pass a pointer that {} returned, and only once",
                 address_of(pointer), pinned ? "aclrtMallocHost" : "aclrtMalloc"));
  }
  if (block->freed) mistake(text("{} was freed already. Free it only once", block->describe()));
  if (block->is_pinned() != pinned) {
    mistake(text("the pointer is in {}. Free that with {}", block->describe(),
                 pinned ? "aclrtFree" : "aclrtFreeHost"));
  }
  if (const Index offset = block->offset_of(pointer); offset != 0) {
    mistake(
        text("the pointer is {} bytes into {}. Pass the block's start", offset, block->describe()));
  }
  block->check_not_overrun("the pointer");

  block->freed = true;
  if (pinned) {
    block->storage->retire();
  } else {
    block->storage.reset();
    allocated_.at(block->device) -= block->size;
  }
  freed_.push_back(block->address);
  freed_span_ += block->span;
  while (freed_.size() > kMostFreedBlocks || freed_span_ > kMostFreedSpan) forget_oldest_freed();
}

std::shared_ptr<Block> Memory::find(const void* pointer) const {
  const auto found = at_or_before(blocks_, address_of(pointer));
  if (found == blocks_.end()) return nullptr;
  const auto& [address, block] = *found;
  return address_of(pointer) < address + block->span ? block : nullptr;
}

bool Memory::is_on_device(const void* pointer) const {
  const auto arena = at_or_before(arenas_, address_of(pointer));
  return arena != arenas_.end() && address_of(pointer) < arena->first + arena->second.size;
}

std::uintptr_t Memory::take_device_addresses(Index span) {
  auto arena = arenas_.find(newest_arena_);
  if (arena == arenas_.end() || arena->second.used + span > arena->second.size) {
    const Index size = round_up(span, kArenaBytes);
    void* const start =
        mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) throw std::bad_alloc();
    newest_arena_ = address_of(start);
    if (arena != arenas_.end()) unmap_if_unused(arena);
    arena = arenas_.emplace(newest_arena_, Arena{size}).first;
  }
  const std::uintptr_t address = arena->first + arena->second.used;
  arena->second.used += span;
  ++arena->second.blocks;
  return address;
}

void Memory::unmap_if_unused(Arenas::iterator arena) {
  if (arena->second.blocks > 0 || arena->first == newest_arena_) return;
  munmap(pointer_to(arena->first), arena->second.size);
  arenas_.erase(arena);
}

void Memory::forget_oldest_freed() {
  const std::shared_ptr<Block> block = blocks_.extract(freed_.front()).mapped();
  freed_.pop_front();
  freed_span_ -= block->span;
  if (block->is_pinned()) return;
  const auto arena = at_or_before(arenas_, block->address);
  --arena->second.blocks;
  unmap_if_unused(arena);
}

}  // namespace linsparse::cann
