// Cutting a product into tasks.
#pragma once

#include "format/grid.h"

namespace linsparse::engine {

/// Some rows of x against some neighbouring blocks of one strip.
struct Task {
  Index first_row;
  int rows;
  Index strip;
  Index first_block;
  Index end_block;
  Index output_part;  ///< The same for tasks whose sums add up to one part of the output.
};

/// Tasks go through the blocks in order, so the lowest task that fails has the lowest faulty block.
class Plan {
 public:
  /// With more rows a task's sums would outgrow the cache, and the promised memory.
  static constexpr int kMaxRows = 512;

  /// Float sums depend on their order, so they may not be split along k.
  enum class Sums { integer, floating };

  Plan(const format::Grid& grid, Index rows, int threads, Sums sums = Sums::integer);

  Index tasks() const { return output_parts() * splits_; }
  Task task(Index number) const;

  Index output_parts() const { return row_groups_ * grid_.strips(); }
  /// The tasks that share each part of the output.
  Index splits() const { return splits_; }
  /// The most rows in a task.
  int rows_per_task() const { return rows_per_task_; }

 private:
  format::Grid grid_;
  Index rows_;
  int rows_per_task_;
  Index row_groups_ = 1;
  Index splits_ = 1;
};

/// Calls `multiply(first_row, rows)` for equal bands of x, so that a tall x is packed a band at a
/// time and its copy stays small.
template <class Multiply>
void for_each_band(Index rows, Index most_rows, const Multiply& multiply) {
  if (rows <= most_rows) return multiply(0, rows);  // A small call would feel the divisions.
  const Index band = ceil_div(rows, ceil_div(rows, most_rows));
  for (Index row = 0; row < rows; row += band) multiply(row, std::min(band, rows - row));
}

}  // namespace linsparse::engine
