// Working memory that is not cleared first, since clearing it would cost small calls dearly.
#pragma once

#include <memory>
#include <new>
#include <type_traits>
#include <vector>

#include "linsparse/view.h"

namespace linsparse {

/// An uninitialised array that starts on a cache line.
template <class T>
class Buffer {
  static_assert(std::is_trivially_destructible_v<T>);
  static constexpr std::size_t kAlignment = 64;

 public:
  Buffer() = default;
  // Aligned by hand, because glibc's aligned allocator is slow and fragments the heap.
  explicit Buffer(Index count) : storage_(new char[count * sizeof(T) + kAlignment]) {
    void* start = storage_.get();
    std::size_t space = count * sizeof(T) + kAlignment;
    data_ = static_cast<T*>(std::align(kAlignment, count * sizeof(T), start, space));
  }

  T* data() const { return data_; }
  T* operator->() const { return data_; }
  T& operator*() const { return *data_; }

 private:
  std::unique_ptr<char[]> storage_;
  T* data_ = nullptr;
};

/// A `Buffer` for each worker of a `parallel_for`, allocated when that worker first asks.
template <class T>
class PerWorker {
 public:
  explicit PerWorker(int workers, Index count = 1) : buffers_(workers), count_(count) {}

  T* operator[](int worker) {
    if (buffers_[worker].data() == nullptr) buffers_[worker] = Buffer<T>(count_);
    return buffers_[worker].data();
  }

 private:
  std::vector<Buffer<T>> buffers_;
  Index count_;
};

}  // namespace linsparse
