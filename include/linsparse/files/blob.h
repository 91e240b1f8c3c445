// Read-only bytes with shared ownership: part of a mapped file, or of memory.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>

#include "linsparse/view.h"

namespace linsparse::files {

/// Converts to `Bytes`. Copies and slices are cheap, and keep the bytes alive.
class Blob {
 public:
  Blob() = default;

  /// Takes over a `std::vector` or a `std::string`.
  template <class Container>
  static Blob adopt(Container values) {
    const auto owner = std::make_shared<Container>(std::move(values));
    return {owner, owner->data(), static_cast<Index>(owner->size() * sizeof(*owner->data()))};
  }
  /// Owns nothing, so it must not outlive `data`.
  static Blob borrow(const void* data LINSPARSE_LIFETIMEBOUND, Index size) {
    return {nullptr, data, size};
  }
  /// Uninitialised memory, and the pointer through which to fill it.
  static std::pair<Blob, std::uint8_t*> allocate(Index size);

  const std::uint8_t* data() const LINSPARSE_LIFETIMEBOUND { return data_; }
  Index size() const { return size_; }
  std::string_view chars() const LINSPARSE_LIFETIMEBOUND {
    return {reinterpret_cast<const char*>(data_), static_cast<std::size_t>(size_)};
  }
  /// Throws unless the range is inside this blob.
  Blob slice(Index offset, Index size) const;

  /// Takes a mapped file's pages out of the process's resident memory. They stay readable. Does
  /// nothing to other blobs.
  void drop_pages() const;

 private:
  friend class InputFile;
  Blob(std::shared_ptr<const void> owner, const void* data, Index size)
      : owner_(std::move(owner)), data_(static_cast<const std::uint8_t*>(data)), size_(size) {}

  std::shared_ptr<const void> owner_;
  const std::uint8_t* data_ = nullptr;
  Index size_ = 0;
  bool mapped_ = false;
};

}  // namespace linsparse::files
