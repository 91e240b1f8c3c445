// AscendCL: allocating, copying and filling memory.
#include <cstring>

#include "cann/device/failure.h"
#include "cann/device/host_fault.h"
#include "cann/device/queue.h"
#include "support/arithmetic.h"

using namespace linsparse;
using namespace linsparse::cann;

namespace {

/// C programs may pass any int for an enum, so it is read as one.
template <class Enum>
void check_enum(std::string_view name, const Enum& value, int last) {
  if (const int number = read_word<int>(&value); number < 0 || number > last) {
    throw Failure(ACL_ERROR_INVALID_PARAM,
                  text("{}: expected 0 to {}, found {}", name, last, number));
  }
}

void allocate(void** pointer, std::size_t size, bool pinned) {
  require_pointer(pointer, "the address for the result");
  if (size == 0) throw Failure(ACL_ERROR_INVALID_PARAM, "size is 0. Ask for at least one byte");
  LockedCard card;
  const int device = card->current_context().device;
  *pointer = card->memory.allocate(size, pinned ? kHost : device);
}

void release(void* pointer, bool pinned) {
  require_pointer(pointer, "the pointer");
  LockedCard()->memory.free(pointer, pinned);
}

Extent checked_count(std::size_t count, std::string_view limit_name, std::size_t limit) {
  if (count > limit) mistake(text("count is {}, which is above {}, {}", count, limit_name, limit));
  constexpr std::size_t kAddressSpace = std::size_t{1} << 48;
  if (count > kAddressSpace) mistake(text("count is {}, which no memory holds", count));
  return {0, static_cast<Index>(count)};
}

struct Copy {
  Copy(void* dst, std::size_t dest_max, const void* src, std::size_t count,
       const aclrtMemcpyKind& kind)
      : target{"dst", dst, {}, Access::write}, source{"src", src, {}, Access::read} {
    require_pointer(dst, "dst");
    require_pointer(src, "src");
    check_enum("kind", kind, ACL_MEMCPY_DEFAULT);
    target.extent = source.extent = checked_count(count, "destMax", dest_max);
  }

  /// The target's, then the source's.
  std::vector<Region> regions(LockedCard& card) const {
    std::vector<Region> both{locate(card->memory, target), locate(card->memory, source)};
    if (target.pointer != source.pointer) check_apart(both[0], both[1]);
    return both;
  }

  Operand target;
  Operand source;
};

/// Memory that the host uses at once, and that stays valid while the lock is released.
struct HostAccess {
  HostAccess(const Region& region, const void* pointer)
      : storage(region.block ? region.block->storage : nullptr),
        bytes(region.block ? region.open() : const_cast<void*>(pointer)) {}

  std::shared_ptr<Storage> storage;
  void* bytes;
};

void copy_now(LockedCard& card, const Copy& copy) {
  const std::vector<Region> regions = copy.regions(card);
  for (const Region& region : regions) check_host_access(region);
  const HostAccess source(regions[1], copy.source.pointer);
  const HostAccess target(regions[0], copy.target.pointer);
  card.unlocked([&] { std::memmove(target.bytes, source.bytes, copy.source.extent.length); });
}

}  // namespace

aclError aclrtMalloc(void** pointer, size_t size, aclrtMemMallocPolicy policy) {
  return guarded(Interface::ascendcl, __func__, [&] {
    check_enum("policy", policy, ACL_MEM_MALLOC_NORMAL_ONLY);
    allocate(pointer, size, /*pinned=*/false);
    explain_host_faults();
  });
}

aclError aclrtMallocHost(void** pointer, size_t size) {
  return guarded(Interface::ascendcl, __func__, [&] { allocate(pointer, size, /*pinned=*/true); });
}

aclError aclrtFree(void* pointer) {
  return guarded(Interface::ascendcl, __func__, [&] { release(pointer, /*pinned=*/false); });
}

aclError aclrtFreeHost(void* pointer) {
  return guarded(Interface::ascendcl, __func__, [&] { release(pointer, /*pinned=*/true); });
}

aclError aclrtMemcpy(void* dst, size_t dest_max, const void* src, size_t count,
                     aclrtMemcpyKind kind) {
  if (count == 0) return ACL_SUCCESS;
  return guarded(Interface::ascendcl, __func__, [&] {
    const Copy copy(dst, dest_max, src, count, kind);
    LockedCard card;
    card->current_context();
    copy_now(card, copy);
  });
}

aclError aclrtMemcpyAsync(void* dst, size_t dest_max, const void* src, size_t count,
                          aclrtMemcpyKind kind, aclrtStream stream_handle) {
  if (count == 0) return ACL_SUCCESS;
  return guarded(Interface::ascendcl, __func__, [&] {
    const Copy copy(dst, dest_max, src, count, kind);
    LockedCard card;
    Stream& stream = card->current_stream(stream_handle);
    if (!card->memory.is_on_device(dst) && !card->memory.is_on_device(src)) {
      throw Failure(ACL_ERROR_RT_FEATURE_NOT_SUPPORT,
                    "a copy from host to host cannot be queued. Use aclrtMemcpy");
    }
    std::vector<Region> regions = copy.regions(card);
    if (!regions[0].block || !regions[1].block) {  // Host memory that is not pinned.
      wait_for(card, work_of(stream));
      return copy_now(card, copy);
    }
    const auto run = [count](const Pointers& at) { std::memmove(at[0], at[1], count); };
    enqueue(stream, {"aclrtMemcpyAsync", std::move(regions), run});
  });
}

aclError aclrtMemset(void* pointer, size_t max_count, int32_t value, size_t count) {
  if (count == 0) return ACL_SUCCESS;
  return guarded(Interface::ascendcl, __func__, [&] {
    require_pointer(pointer, "devPtr");
    const Extent extent = checked_count(count, "maxCount", max_count);
    LockedCard card;
    card->current_context();
    const Region region = locate(card->memory, {"devPtr", pointer, extent, Access::write});
    if (!region.block) mistake("devPtr is host memory that is not pinned. Use memset");
    check_host_access(region);
    const HostAccess target(region, pointer);
    card.unlocked([&] { std::memset(target.bytes, value, count); });
  });
}
