// ATB's small vector.
#pragma once

#include <algorithm>
#include <cstddef>
#include <exception>
#include <initializer_list>
#include <stdexcept>
#include <vector>

namespace atb {

constexpr size_t MAX_SVECTOR_SIZE = 256;

struct MaxSizeExceeded : std::exception {
  const char* what() const noexcept override { return "an SVector holds at most 256 elements"; }
};

/// Both `at` and `[]` check the position. Growing past `MAX_SVECTOR_SIZE` throws `MaxSizeExceeded`.
template <class T>
class SVector {
 public:
  SVector() = default;
  SVector(std::initializer_list<T> values) { append(values); }
  SVector(const SVector& other) { append(other); }
  explicit SVector(size_t count, const T& value = 0) {
    reserve(count);
    slots_.assign(count, Slot{value});
  }

  SVector& operator=(std::initializer_list<T> values) {
    reserve(values.size());
    clear();
    append(values);
    return *this;
  }
  SVector& operator=(const SVector& other) {
    reserve(other.size());
    slots_ = other.slots_;
    return *this;
  }

  size_t size() const noexcept { return slots_.size(); }
  bool empty() const noexcept { return slots_.empty(); }
  void clear() noexcept { slots_.clear(); }

  /// ATB keeps the first 64 elements in place, so programs may hold references while they append.
  void reserve(size_t count) {
    if (count > MAX_SVECTOR_SIZE) throw MaxSizeExceeded();
    if (count > 0) slots_.reserve(count <= 64 ? 64 : MAX_SVECTOR_SIZE);
  }
  void resize(size_t count) {
    reserve(count);
    slots_.resize(count);
  }
  void push_back(const T& value) { insert(size(), value); }
  void insert(size_t position, const T& value) {
    if (position > size()) throw std::out_of_range("SVector::insert: position is past the end");
    const Slot slot{value};  // `value` may be an element, which growing would move.
    reserve(size() + 1);
    slots_.insert(slots_.begin() + static_cast<std::ptrdiff_t>(position), slot);
  }

  T* data() noexcept { return reinterpret_cast<T*>(slots_.data()); }
  const T* data() const noexcept { return reinterpret_cast<const T*>(slots_.data()); }
  T* begin() noexcept { return data(); }
  const T* begin() const noexcept { return data(); }
  T* end() noexcept { return data() + size(); }
  const T* end() const noexcept { return data() + size(); }

  T& at(size_t position) { return slots_.at(position).value; }
  const T& at(size_t position) const { return slots_.at(position).value; }
  T& operator[](size_t position) { return at(position); }
  const T& operator[](size_t position) const { return at(position); }

  bool operator==(const SVector& other) const {
    return size() == other.size() && std::equal(begin(), end(), other.begin());
  }
  bool operator!=(const SVector& other) const { return !(*this == other); }
  bool operator<(const SVector& other) const {
    return std::lexicographical_compare(begin(), end(), other.begin(), other.end());
  }

 private:
  /// A std::vector of bool itself would have no `data()`.
  struct Slot {
    T value;
  };

  template <class Values>
  void append(const Values& values) {
    reserve(values.size());
    for (const T& value : values) slots_.push_back(Slot{value});
  }

  std::vector<Slot> slots_;
};

}  // namespace atb
