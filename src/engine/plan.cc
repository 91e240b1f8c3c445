#include "engine/plan.h"

#include <algorithm>

namespace linsparse::engine {
namespace {

/// Several tasks a thread, so that a slow or late thread holds nobody up for long.
constexpr Index kTasksPerThread = 4;
constexpr Index kFewestRows = 32;

}  // namespace

// Strips come first, since they share nothing. If they are too few, they are split along k, which
// costs only an addition of sums. Rows are split last, since each group decodes the weights again.
Plan::Plan(const format::Grid& grid, Index rows, int threads, Sums sums)
    : grid_(grid), rows_(rows), rows_per_task_(static_cast<int>(rows)) {
  if (threads == 1 && rows <= kMaxRows) return;  // A small call would feel the divisions.
  const Index wanted = threads == 1 ? 1 : kTasksPerThread * threads;
  const Index most_splits = sums == Sums::integer ? grid.blocks_per_strip() : 1;
  const Index groups =
      std::max(ceil_div(rows, kMaxRows),
               std::min(ceil_div(wanted, grid.strips() * most_splits), rows / kFewestRows));
  rows_per_task_ = static_cast<int>(ceil_div(rows, groups));
  row_groups_ = ceil_div(rows, rows_per_task_);
  splits_ = std::min(most_splits, ceil_div(wanted, output_parts()));
}

Task Plan::task(Index number) const {
  const Index split = number % splits_;
  const Index per_strip = grid_.blocks_per_strip();
  Task task{};
  task.output_part = number / splits_;
  task.strip = task.output_part % grid_.strips();
  task.first_row = task.output_part / grid_.strips() * rows_per_task_;
  task.rows = static_cast<int>(std::min<Index>(rows_per_task_, rows_ - task.first_row));
  task.first_block = task.strip * per_strip + per_strip * split / splits_;
  task.end_block = task.strip * per_strip + per_strip * (split + 1) / splits_;
  return task;
}

}  // namespace linsparse::engine
