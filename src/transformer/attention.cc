// Attention. A task takes some tokens of all the query heads that share one key-value head.
//
// One query's scores are summed in the order of the columns, and its output in the order of the
// keys. A hidden key adds exactly 0, so neither padding nor a cache changes a bit.
#include <algorithm>
#include <limits>

#include "support/arithmetic.h"
#include "support/float_mode.h"
#include "support/parallel.h"
#include "support/scratch.h"
#include "transformer/dispatch.h"

namespace linsparse::transformer {
namespace {

using kernels::FloatRows;

/// Enough to repay converting the keys and values, which every task does again.
constexpr Index kRowsPerTask = 96;
/// The values of so many keys stay in the first-level cache.
constexpr Index kValueRows = 32;
/// Keeps rows whose length is a power of two from sharing the cache's sets.
constexpr Index kRowGap = 16;
constexpr double kNanosecondsPerProduct = 0.02;
constexpr double kNanosecondsPerConversion = 0.1;

/// The sizes that all tasks share.
struct Plan {
  Plan(const Attention& attention, Index panel)
      : group(attention.queries.heads / attention.keys.heads),
        task_tokens(std::min(attention.queries.tokens, ceil_div(kRowsPerTask, group))),
        rows(task_tokens * group),
        head_stride(round_up(attention.queries.width, panel) + kRowGap),
        score_stride(round_up(attention.keys.tokens, panel) + kRowGap),
        staged_rows(std::max(panel, kValueRows)),
        floats((2 * rows + staged_rows + panel) * head_stride + rows * (score_stride + 1)) {}

  Index group;  // The query heads of one key-value head.
  Index task_tokens;
  Index rows;  // Row r is token r / group of the group's head r % group.
  Index head_stride;
  Index score_stride;
  Index staged_rows;
  Index floats;  // A worker's memory.
};

class Task {
 public:
  Task(const Attention& attention, const Plan& plan, const Kernels& kernels, Index sequence,
       Index kv_head, Index first_token, float* memory)
      : attention_(attention),
        plan_(plan),
        kernels_(kernels),
        sequence_(sequence),
        kv_head_(kv_head),
        first_token_(first_token),
        rows_(std::min(plan.rows, (attention.queries.tokens - first_token) * plan.group)),
        width_(attention.queries.width),
        queries_{memory, plan.head_stride},
        sums_{at(queries_, plan.rows, 0)},
        staged_{at(sums_, plan.rows, 0)},
        transposed_{at(staged_, plan.staged_rows, 0).data, kernels.panel},
        scores_{at(transposed_, plan.head_stride, 0).data, plan.score_stride},
        totals_(at(scores_, plan.rows, 0).data) {
    for (Index row = 0; row < rows_; ++row) keys_ = std::max(keys_, visible_end(row));
    padded_keys_ = round_up(keys_, kernels.panel);
  }

  void run(const Heads<Half>& y) {
    score();
    for (Index row = 0; row < rows_; ++row) weigh(row);
    mix_values();
    for (Index row = 0; row < rows_; ++row) {
      kernels_.narrow(at(sums_, row, 0).data, totals_[row] == 0 ? 1 : totals_[row], width_,
                      bits(row_of(y, row)));
    }
  }

 private:
  static FloatRows at(FloatRows rows, Index row, Index col) {
    return {rows.data + row * rows.stride + col, rows.stride};
  }

  Index token(Index row) const { return first_token_ + row / plan_.group; }

  template <class T>
  T* row_of(const Heads<T>& tensor, Index row) const {
    return tensor.row(sequence_, kv_head_ * plan_.group + row % plan_.group, token(row));
  }

  /// One past the last key that a row sees.
  Index visible_end(Index row) const {
    Index end = attention_.keys.tokens;
    if (attention_.mask.data == nullptr) {
      const bool is_limited = attention_.causal && attention_.queries.tokens > 1;
      return is_limited ? std::min(end, token(row) + 1) : end;
    }
    const std::uint8_t* const mask = row_of(attention_.mask, row);
    while (end > 0 && mask[end - 1] == 0) --end;
    return end;
  }

  /// Converts up to `most` keys or values, and returns how many there were.
  Index stage(const Heads<const Half>& tensor, Index first, Index most) const {
    const Index count = std::min(most, keys_ - first);
    kernels_.widen(bits(tensor.row(sequence_, kv_head_, first)), tensor.token_stride, count, width_,
                   staged_);
    return count;
  }

  void score() {
    for (Index row = 0; row < rows_; ++row) {
      kernels_.widen(bits(row_of(attention_.queries, row)), 0, 1, width_, at(queries_, row, 0));
      std::fill_n(at(scores_, row, 0).data, padded_keys_, 0.F);
    }
    for (Index first = 0; first < keys_; first += kernels_.panel) {
      const Index count = stage(attention_.keys, first, kernels_.panel);
      std::fill(at(staged_, count, 0).data, at(staged_, kernels_.panel, 0).data, 0.F);
      kernels_.transpose(staged_, width_, transposed_);
      kernels_.multiply(queries_, transposed_, rows_, width_, at(scores_, 0, first));
    }
  }

  void weigh(Index row) {
    constexpr float kHidden = -std::numeric_limits<float>::infinity();
    float* const scores = at(scores_, row, 0).data;
    const Index end = visible_end(row);
    if (attention_.mask.data != nullptr) {
      const std::uint8_t* const mask = row_of(attention_.mask, row);
      for (Index key = 0; key < end; ++key) scores[key] = mask[key] != 0 ? scores[key] : kHidden;
    }
    std::fill(scores + end, scores + padded_keys_, kHidden);
    totals_[row] = kernels_.weigh(scores, padded_keys_, attention_.scale);
  }

  void mix_values() {
    std::fill_n(sums_.data, rows_ * sums_.stride, 0.F);
    for (Index first = 0; first < keys_; first += kValueRows) {
      const Index count = stage(attention_.values, first, kValueRows);
      for (Index col = 0; col < width_; col += kernels_.panel) {
        kernels_.multiply(at(scores_, 0, first), at(staged_, 0, col), rows_, count,
                          at(sums_, 0, col));
      }
    }
  }

  const Attention& attention_;
  const Plan& plan_;
  const Kernels& kernels_;
  Index sequence_, kv_head_, first_token_, rows_, width_;
  Index keys_ = 0;  // No row sees a later one.
  Index padded_keys_ = 0;
  FloatRows queries_, sums_, staged_, transposed_, scores_;
  float* totals_;
};

void check_shapes(const Attention& attention, const Heads<Half>& y) {
  const Heads<const Half>& q = attention.queries;
  const Heads<const Half>& k = attention.keys;
  check_shape(k.batch == q.batch && k.width == q.width && k.heads > 0 && q.heads % k.heads == 0,
              "keys", "the queries' batch and width, and a divisor of their number of heads");
  check_shape(has_shape(attention.values, k.batch, k.heads, k.tokens, k.width), "values",
              "the keys' shape");
  check_shape(attention.mask.data == nullptr ||
                  has_shape(attention.mask, q.batch, q.heads, q.tokens, k.tokens),
              "mask", "the shape [batch, heads, queries, keys]");
  check_shape(has_shape(y, q.batch, q.heads, q.tokens, q.width), "y", "the queries' shape");
  check_shape(attention.scale > 0, "scale", "a positive number");
}

}  // namespace

void attend(const Attention& attention, const Heads<Half>& y, const Options& options) {
  check_shapes(attention, y);
  if (y.heads == 0 || y.tokens == 0) return;
  const Kernels& kernels = select_kernels(options);
  const Plan plan(attention, kernels.panel);
  const Index kv_heads = attention.keys.heads;
  const Index runs = ceil_div(y.tokens, plan.task_tokens);
  const Index tasks = y.batch * kv_heads * runs;
  const double nanoseconds =
      static_cast<double>(2 * tasks * attention.keys.tokens * y.width) *
      (kNanosecondsPerConversion + kNanosecondsPerProduct * static_cast<double>(plan.rows));
  const int threads = thread_count(options.threads, tasks, nanoseconds);
  PerWorker<float> memory(threads, plan.floats);
  parallel_for(tasks, threads, [&](Index task, int worker) {
    const DefaultFloatMode mode;
    // Late tokens see the most keys, so they go first.
    const Index first_token = (runs - 1 - task % runs) * plan.task_tokens;
    const Index head = task / runs;
    Task(attention, plan, kernels, head / kv_heads, head % kv_heads, first_token, memory[worker])
        .run(y);
  });
}

}  // namespace linsparse::transformer
