// The matrices are cut into tiles, a task each, and a tile into runs that `grade_run` takes: a
// piece of one wide row, or several whole narrow ones. No tile crosses a line of the map.
#include "linsparse/compare.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <utility>

#include "support/arithmetic.h"
#include "support/copy.h"
#include "support/float_mode.h"
#include "support/parallel.h"
#include "testing/arguments.h"
#include "testing/grades.h"
#include "testing/tally.h"

namespace linsparse {
namespace {

using testing::kRunLength;
using testing::Tally;

constexpr Index kMapLines = 16;
constexpr Index kMapColumns = 64;
constexpr Index kRunsPerTile = 128;

Index cell_side(Index size, Index most_cells) {
  Index side = 1;
  while (side * most_cells < size) side *= 2;
  return side;
}

using RunBuffer = std::array<std::uint16_t, kRunLength>;

/// The run's elements in row-major order: where they are if possible, otherwise in `buffer`.
template <class T>
const T* contiguous(MatrixView<const T> run, std::vector<T>& buffer) {
  const bool rows_are_whole = run.col_stride() == 1 || run.cols() == 1;
  if (rows_are_whole && (run.rows() == 1 || run.row_stride() == run.cols())) return run.data();
  buffer.resize(kRunLength);
  copy_matrix(run, MatrixView<T>(buffer.data(), run.rows(), run.cols()));
  return buffer.data();
}

/// A square run of a transposed matrix uses all of each cache line that it touches.
template <class T>
Index widest_run(MatrixView<const T> matrix) {
  const bool is_transposed = matrix.rows() > 1 && matrix.row_stride() == 1;
  return std::min<Index>(matrix.cols(), is_transposed ? 64 : kRunLength);
}

Mismatch mismatch_at(Index row, Index col, Half a, Half g, testing::Grade grade) {
  return {row, col, to_bits(a), to_bits(g), grade - 1, grade - 1 == Mismatch::kNotFinite};
}

Mismatch mismatch_at(Index row, Index col, std::int32_t a, std::int32_t g,
                     testing::Grade /*grade*/) {
  return {row, col, a, g, std::abs(std::int64_t{a} - g)};
}

template <class T>
class Comparer {
 public:
  Comparer(MatrixView<const T> actual, MatrixView<const T> expected, const Tolerance& tolerance)
      : actual_(actual),
        expected_(expected),
        tolerance_(tolerance),
        cell_rows_(cell_side(actual.rows(), kMapLines)),
        cell_cols_(cell_side(actual.cols(), kMapColumns)),
        run_cols_(std::min(widest_run(actual), widest_run(expected))),
        run_rows_(std::clamp<Index>(kRunLength / run_cols_, 1, cell_rows_)),
        tile_rows_(std::min(run_rows_ * kRunsPerTile, cell_rows_)),
        tiles_across_(ceil_div(actual.cols(), run_cols_)),
        tiles_per_line_(ceil_div(cell_rows_, tile_rows_) * tiles_across_) {}

  Index tiles() const { return ceil_div(actual_.rows(), cell_rows_) * tiles_per_line_; }

  /// Returns the tile's share of the error balance.
  double compare_tile(Index tile, Tally& tally) const {
    const Index line = tile / tiles_per_line_;
    const Index top = line * cell_rows_ + tile % tiles_per_line_ / tiles_across_ * tile_rows_;
    const Index bottom = std::min({top + tile_rows_, (line + 1) * cell_rows_, actual_.rows()});
    const Index left = tile % tiles_across_ * run_cols_;
    const Index width = std::min(run_cols_, actual_.cols() - left);

    const DefaultFloatMode mode;
    std::vector<T> actual_buffer;
    std::vector<T> expected_buffer;
    RunBuffer grades;
    RunBuffer hits;  // Mismatches at each place in a run, over the tile's runs.
    bool any_differ = false;
    double error_sum = 0;
    for (Index row = top; row < bottom; row += run_rows_) {
      const Index height = std::min(run_rows_, bottom - row);
      const T* a = contiguous(actual_.block(row, left, height, width), actual_buffer);
      const T* g = contiguous(expected_.block(row, left, height, width), expected_buffer);
      const auto length = static_cast<int>(height * width);
      if (std::memcmp(a, g, length * sizeof(T)) == 0) continue;
      if (!std::exchange(any_differ, true)) std::fill_n(hits.begin(), run_rows_ * width, 0);

      const testing::RunTotals run =
          testing::grade_run(a, g, length, tolerance_, grades.data(), hits.data());
      for (std::size_t i = 0; i < run.at_least.size(); ++i) tally.at_least[i] += run.at_least[i];
      error_sum += run.error_sum;
      // Nothing in the run is earlier or worse than this, so most runs need no second look.
      const Mismatch bound{row, left, 0, 0,
                           run.worst == testing::kFarGrade ? INT64_MAX : run.worst - 1};
      if (run.worst == 0 || !(tally.first.admits(bound) || tally.worst.admits(bound))) continue;
      for (int i = 0; i < length; ++i) {
        if (grades[i] == 0) continue;
        const Mismatch mismatch =
            mismatch_at(row + i / width, left + i % width, a[i], g[i], grades[i]);
        tally.first.offer(mismatch);
        tally.worst.offer(mismatch);
      }
    }
    if (any_differ) add_to_map(hits, line, left, width, tally.cells);
    return error_sum;
  }

  MismatchMap draw_map(const std::vector<Index>& cells) const {
    MismatchMap map{cell_rows_, cell_cols_, {}};
    for (Index top = 0; top < actual_.rows(); top += cell_rows_) {
      std::string& line = map.lines.emplace_back();
      for (Index left = 0; left < actual_.cols(); left += cell_cols_) {
        const Index count = cells[top / cell_rows_ * kMapColumns + left / cell_cols_];
        const Index size = std::min(cell_rows_, actual_.rows() - top) *
                           std::min(cell_cols_, actual_.cols() - left);
        line += count == 0 ? '.' : count == size ? '#' : 2 * count > size ? 'X' : 'x';
      }
    }
    return map;
  }

 private:
  void add_to_map(const RunBuffer& hits, Index line, Index left, Index width,
                  std::vector<Index>& cells) const {
    cells.resize(kMapLines * kMapColumns);
    for (Index from = 0; from < width; from += cell_cols_) {
      const Index length = std::min(cell_cols_, width - from);
      Index& cell = cells[line * kMapColumns + (left + from) / cell_cols_];
      for (Index row = 0; row < run_rows_; ++row) {
        const std::uint16_t* start = &hits[row * width + from];
        cell += std::accumulate(start, start + length, 0);
      }
    }
  }

  MatrixView<const T> actual_;
  MatrixView<const T> expected_;
  Tolerance tolerance_;
  Index cell_rows_;
  Index cell_cols_;
  Index run_cols_;
  Index run_rows_;
  Index tile_rows_;
  Index tiles_across_;
  Index tiles_per_line_;
};

template <class T>
Comparison compare_as(Comparison::Type type, MatrixView<const T> actual,
                      MatrixView<const T> expected, const Tolerance& tolerance,
                      const Options& options) {
  const DefaultFloatMode mode;
  Comparison result;
  result.type = type;
  result.tolerance = tolerance;
  result.shape = {expected.rows(), expected.cols()};
  testing::check_tolerance(tolerance);
  testing::check_actual_shape(actual, expected.rows(), expected.cols());
  result.elements = expected.rows() * expected.cols();

  const Comparer<T> comparer(actual, expected, tolerance);
  const int threads = thread_count(options.threads, comparer.tiles(), 0.3 * result.elements);
  std::vector<Tally> tallies(threads);
  // By tile, so that threads cannot reorder them.
  std::vector<double> error_sums(comparer.tiles());
  parallel_for(comparer.tiles(), threads, [&](Index tile, int worker) {
    error_sums[tile] = comparer.compare_tile(tile, tallies[worker]);
  });
  Tally& total = tallies.front();
  for (int worker = 1; worker < threads; ++worker) total.merge(tallies[worker]);

  result.differing = total.at_least.front();
  for (std::size_t i = 0; i < kStepRanges.size(); ++i) {
    const bool is_last = i + 1 == kStepRanges.size();
    result.histogram[i] = total.at_least[i] - (is_last ? 0 : total.at_least[i + 1]);
  }
  result.mismatches = std::accumulate(total.cells.begin(), total.cells.end(), Index{0});
  const Index allowed = tolerance.kind == Tolerance::Kind::atb_old ? result.elements / 1000 : 0;
  result.passed = result.mismatches <= allowed && result.histogram.back() == 0;
  result.first = std::move(total.first.entries);
  result.worst = std::move(total.worst.entries);
  if (result.mismatches > 0) result.map = comparer.draw_map(total.cells);
  result.error_balance =
      std::fabs(std::accumulate(error_sums.begin(), error_sums.end(), 0.0)) / result.elements;
  return result;
}

}  // namespace

Comparison compare(HalfView actual, HalfView expected, const Tolerance& tolerance,
                   const Options& options) {
  return compare_as(Comparison::Type::float16, actual, expected, tolerance, options);
}

Comparison compare(Int8View actual, Int8View expected, const Tolerance& tolerance,
                   const Options& options) {
  return compare_as(Comparison::Type::int8, actual, expected, tolerance, options);
}

Comparison compare(Int32View actual, Int32View expected, const Tolerance& tolerance,
                   const Options& options) {
  return compare_as(Comparison::Type::int32, actual, expected, tolerance, options);
}

}  // namespace linsparse
