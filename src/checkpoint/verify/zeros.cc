// Weights with more zeros than a model can have.
#include "checkpoint/verify/checks.h"
#include "checkpoint/verify/quant_bias.h"
#include "io/formats/dtypes.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {
namespace {

bool is_zero_row(const Piece& piece, Index row) {
  const StoredTensor& tensor = *piece.tensor;
  const Index item = item_size(tensor.dtype);
  const Index stride = bounds(tensor.dtype, tensor.shape).cols * item;
  const std::string_view bytes = tensor.bytes.chars().substr(
      (piece.source.row + row) * stride + piece.source.col * item, piece.source.cols * item);
  return bytes.find_first_not_of('\0') == std::string_view::npos;
}

/// Of a piece that is not compressed, from a few probes: a short run may be missed.
Rect longest_zero_run(const Piece& piece) {
  const Index rows = piece.source.rows;
  Rect longest;
  for (Index probe = rows - 1; probe >= 0; probe -= std::max(kEnoughRows, rows / 32)) {
    if (!is_zero_row(piece, probe)) continue;
    Index end = probe + 1;
    while (end < rows && is_zero_row(piece, end)) ++end;
    while (probe > 0 && is_zero_row(piece, probe - 1)) --probe;
    if (end - probe > longest.rows) longest = {probe, 0, end - probe, piece.source.cols};
  }
  piece.tensor->bytes.drop_pages();
  return longest;
}

/// Whether over half of the rows are zero, in any pattern. All are read only if a sample hints so.
bool is_mostly_zero_rows(const LazyTensor& table, const Options& options) {
  constexpr Index kProbes = 64;
  constexpr Index kPrimeStep = 2'654'435'761;
  const Index rows = table.all().rows;
  if (table.all().area() == 0) return false;
  const auto is_zero_at = [&](Index row) { return is_zero(table.rows(row, 1), options); };
  Index zeros = 0;
  for (Index probe = 0; probe < kProbes; ++probe) zeros += is_zero_at(probe * kPrimeStep % rows);
  if (8 * zeros < kProbes) return false;
  zeros = 0;
  for (Index row = 0; row < rows; ++row) zeros += is_zero_at(row);
  return 2 * zeros > rows;
}

}  // namespace

std::optional<Rect> check_zeros(const LazyTensor& weight, bool is_table, Findings& findings,
                                const Options& options) {
  Rect longest;
  for (const Piece& piece : weight.pieces) {
    const StoredTensor& tensor = *piece.tensor;
    const auto in_rows = [&](Index first, Index count) {
      return text("is all zeros in rows {} to {}", piece.source.row + first,
                  piece.source.row + first + count - 1);
    };
    // A sliver may be no more than a vocabulary's unused end.
    if (piece.source.area() == 0 || 2 * piece.source.area() < weight.pieces[0].source.area())
      continue;
    if (is_zero(lazy(tensor).crop(piece.source), options)) {
      const bool is_all = piece.source.area() == lazy(tensor).all().area();
      findings.damage(Code::zero_weights, tensor.place(),
                      is_all ? "is all zeros" : in_rows(0, piece.source.rows));
      return {};
    }
    // Zeros in a compressed weight would not decode.
    if (tensor.is_compressed() || weight.shape.size() != 2) continue;
    const Rect run = longest_zero_run(piece);
    const bool is_long = 4 * run.rows >= weight.shape[0];
    if (run.rows < kEnoughRows || (is_table && !is_long)) continue;
    const Severity severity = is_long && !is_table ? Severity::damaged : Severity::note;
    findings.add(severity, Code::zero_weights, tensor.place(), in_rows(run.row, run.rows));
    if (severity == Severity::damaged) return {};
    if (run.rows > longest.rows) longest = {piece.row + run.row, 0, run.rows, 0};
  }
  if (is_table && is_mostly_zero_rows(weight, options)) {
    findings.add(Severity::unusable, Code::zero_weights, weight.origin().place(),
                 "has only zeros in most of its rows, so the model cannot tell those tokens apart");
  }
  return longest;
}

}  // namespace linsparse::files::checkpoint
