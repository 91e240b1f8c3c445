// The vendor sorts with an unstable sort, which alone decides the order of ties. To write the same
// bytes with any standard library, this file takes the same steps: an introsort that partitions
// around a median of three, turns to heapsort when that goes too deep, and leaves short ranges to
// an insertion sort. It skips the ranges that cannot reach the dictionary.
#include "codec/dictionary.h"

#include <algorithm>
#include <utility>

namespace linsparse::codec {
namespace {

struct Entry {
  std::uint16_t count;  // A block has at most 32768 bytes.
  std::uint8_t value;
};

constexpr int kShortRange = 16;
constexpr int kMaxDepth = 16;  // Twice log₂ 256.

bool precedes(Entry a, Entry b) { return a.count > b.count; }

/// Moves the hole at `top` down to a leaf, then lets `entry` rise from there.
void sift(Entry* heap, int size, int top, Entry entry) {
  int hole = top;
  for (int child = 2 * hole + 1; child < size; hole = child, child = 2 * hole + 1) {
    if (child + 1 < size && !precedes(heap[child + 1], heap[child])) ++child;
    heap[hole] = heap[child];
  }
  for (; hole > top && precedes(heap[(hole - 1) / 2], entry); hole = (hole - 1) / 2) {
    heap[hole] = heap[(hole - 1) / 2];
  }
  heap[hole] = entry;
}

void heapsort(Entry* heap, int size) {
  for (int parent = size / 2 - 1; parent >= 0; --parent) sift(heap, size, parent, heap[parent]);
  while (--size > 0) sift(heap, size, 0, std::exchange(heap[size], heap[0]));
}

Entry* median(Entry* a, Entry* b, Entry* c) {
  if (precedes(*a, *b)) return precedes(*b, *c) ? b : precedes(*a, *c) ? c : a;
  return precedes(*a, *c) ? a : precedes(*b, *c) ? c : b;
}

Entry* partition(Entry* first, Entry* last) {
  std::swap(*first, *median(first + 1, first + (last - first) / 2, last - 1));
  const Entry pivot = *first;
  for (Entry *left = first + 1, *right = last - 1;; ++left, --right) {
    while (precedes(*left, pivot)) ++left;
    while (precedes(pivot, *right)) --right;
    if (left >= right) return left;
    std::swap(*left, *right);
  }
}

void insertion_sort(Entry* first, Entry* last) {
  for (Entry* next = first; next < last; ++next) {
    const Entry entry = *next;
    Entry* hole = next;
    for (; hole > first && precedes(entry, hole[-1]); --hole) *hole = hole[-1];
    *hole = entry;
  }
}

void sort_until(Entry* first, Entry* last, const Entry* needed_end, int depth) {
  if (first >= needed_end) return;
  if (last - first <= kShortRange) return insertion_sort(first, last);
  if (depth == kMaxDepth) return heapsort(first, static_cast<int>(last - first));
  Entry* const cut = partition(first, last);
  sort_until(first, cut, needed_end, depth + 1);
  sort_until(cut, last, needed_end, depth + 1);
}

}  // namespace

format::Dictionary most_frequent(const Histogram& histogram) {
  Entry entries[256];
  for (int value = 0; value < 256; ++value) {
    entries[value] = {static_cast<std::uint16_t>(histogram[value]),
                      static_cast<std::uint8_t>(value)};
  }
  sort_until(entries, entries + 256, entries + format::kMaxDictionary, 0);
  format::Dictionary dictionary;
  for (int i = 0; i < format::kMaxDictionary; ++i) dictionary[i] = entries[i].value;
  return dictionary;
}

}  // namespace linsparse::codec
