// Objects that a program knows by an opaque pointer.
#pragma once

#include <atomic>
#include <cstdint>
#include <unordered_map>
#include <utility>

namespace linsparse::cann {

/// A handle is a serial number and no address, so one that was destroyed never becomes valid again.
inline void* new_handle() {
  static std::atomic<std::uintptr_t> next{0xCA0000};
  return reinterpret_cast<void*>(next += 16);  // NOLINT(performance-no-int-to-ptr)
}

/// Not thread-safe. It owns the objects, so a leak checker does not count those that a program
/// never destroys.
template <class T>
class Handles {
 public:
  void* add(T object) { return objects_.emplace(new_handle(), std::move(object)).first->first; }

  /// Null if the handle is not a live one of this kind.
  T* find(const void* handle) {
    const auto found = objects_.find(const_cast<void*>(handle));
    return found == objects_.end() ? nullptr : &found->second;
  }

  /// Whether there was such an object.
  bool erase(const void* handle) { return objects_.erase(const_cast<void*>(handle)) != 0; }

  auto begin() { return objects_.begin(); }
  auto end() { return objects_.end(); }

 private:
  std::unordered_map<void*, T> objects_;
};

}  // namespace linsparse::cann
