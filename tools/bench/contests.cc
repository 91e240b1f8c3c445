#include "contests.h"

#include <cstring>
#include <optional>
#include <stdexcept>
#include <utility>

#include "support/text.h"
#include "timing.h"

namespace linsparse::bench {
namespace {

Options on_threads(int threads) { return {{}, false, threads, ""}; }

template <class T>
void require_equal(const Matrix<T>& a, const Matrix<T>& b, const char* what) {
  if (std::memcmp(a.data(), b.data(), a.size() * sizeof(T)) != 0) {
    throw std::runtime_error(text("results disagree: {}", what));
  }
}

/// GB/s counts the dense weight's bytes; the share of bandwidth counts the bytes that we move.
void report_rates(const Arena& arena, Times times, Index bytes_moved) {
  const auto weights = static_cast<double>(arena.weights.dense.size());
  benchmark::UserCounters& counters = arena.state.counters;
  counters["gb_per_s"] = weights / times.ours / 1e9;
  counters["bandwidth_percent"] =
      100 * static_cast<double>(bytes_moved) / times.ours / arena.machine.bytes_per_second;
  if (arena.m > 0 && arena.machine.operations_per_second > 0) {
    counters["peak_percent"] = 100 * 2 * static_cast<double>(arena.m) * weights / times.ours /
                               arena.machine.operations_per_second;
  }
}

Index compressed_size(const Weights& w) { return static_cast<Index>(w.compressed.weight.size()); }

double percent_of_dense(Index size, const Weights& w) {
  return 100 * static_cast<double>(size) / static_cast<double>(w.dense.size());
}

/// An x, and room for its output.
struct Operands {
  explicit Operands(const Arena& arena)
      : w(arena.weights),
        x(random_matrix(arena.m, w.dense.cols(), Distribution::uniform, 1)),
        output(arena.m, w.dense.rows()) {}

  void run_once(int threads) {
    linear_sparse(x, w.compressed, w.bias, w.scales, output, on_threads(threads));
  }

  Layer layer(const Options& options) const { return {w.compressed, w.bias, w.scales, options}; }

  /// A copy of the dense weight, for the peers.
  MatrixView<std::int8_t> plain_weights() {
    std::int8_t* const copy = peer_memory.emplace(w.dense.size()).data();
    std::memcpy(copy, w.dense.data(), w.dense.size());
    return {copy, w.dense.rows(), w.dense.cols()};
  }

  /// Where oneDNN's sums differ from ours, the reference decides. Returns a note on the peer.
  std::string check_against(const OneDnn& peer) const {
    const Int32Matrix sums = accumulate(x, w.compressed, {}, on_threads(1));
    HalfMatrix expected(output.rows(), output.cols());
    dequantize(sums, w.bias, w.scales, expected, on_threads(1));
    require_equal(output, expected, "our output and our sums");

    const std::vector<std::int32_t> peer_values = peer.sums();
    const Eigen::Map<const Int32Matrix> peer_sums(peer_values.data(), sums.rows(), sums.cols());
    Index row = 0;
    Index col = 0;
    if (!(peer_sums.array() != sums.array()).maxCoeff(&row, &col)) return peer.implementation();
    if (!OneDnn::may_saturate()) throw std::runtime_error("results disagree: oneDNN's sums");
    require_equal(reference::accumulate(x.row(row), w.dense, {}), Int32Matrix(sums.row(row)),
                  "our sums and the reference's");
    const auto wrong = static_cast<double>((peer_sums.array() != sums.array()).count());
    return text("{}, saturated in {:.2f} % of sums", peer.implementation(),
                100 * wrong / static_cast<double>(sums.size()));
  }

  Weights& w;
  Int8Matrix x;
  HalfMatrix output;
  std::optional<HugeBuffer> peer_memory;
};

}  // namespace

Weights::Weights(Int8Matrix values)
    : dense(std::move(values)),
      compressed(compress(dense)),
      bias(random_bias(dense.rows(), 1)),
      scales(random_deq_scales(dense.rows(), 2)),
      zstd(dense) {}

void compress_against_zstd(const Arena& arena) {
  Weights& w = arena.weights;
  Compressed result;
  const Times times = compete(
      arena.state, [&] { result = compress(w.dense, Mode::low, on_threads(1)); },
      [&] { w.zstd.compress(); });
  require_equal(decompress(result), w.dense, "our round trip");
  report_rates(arena, times, w.dense.size() + compressed_size(w));
  arena.state.SetLabel(text("to {:.1f} %; zstd to {:.1f} %",
                            percent_of_dense(compressed_size(w), w),
                            percent_of_dense(w.zstd.compressed_size(), w)));
}

void decompress_against_zstd(const Arena& arena) {
  Weights& w = arena.weights;
  Int8Matrix ours(w.dense.rows(), w.dense.cols());
  Int8Matrix theirs(w.dense.rows(), w.dense.cols());
  const Times times = compete(
      arena.state, [&] { decompress(w.compressed, ours, on_threads(1)); },
      [&] { w.zstd.decompress(theirs.data()); });
  require_equal(ours, theirs, "our weights and zstd's");
  report_rates(arena, times, w.dense.size() + compressed_size(w));
}

void decompress_against_memcpy(const Arena& arena) {
  const Weights& w = arena.weights;
  Int8Matrix ours(w.dense.rows(), w.dense.cols());
  Int8Matrix copy(w.dense.rows(), w.dense.cols());
  const Times times = compete(
      arena.state, [&] { decompress(w.compressed, ours, on_threads(1)); },
      [&] { std::memcpy(copy.data(), w.dense.data(), w.dense.size()); });
  require_equal(ours, copy, "our weights and their copy");
  report_rates(arena, times, w.dense.size() + compressed_size(w));
}

void high_sparse_compress_against_low(const Arena& arena) {
  const Weights& w = arena.weights;
  Compressed high;
  Compressed low;
  const Times times = compete(
      arena.state, [&] { high = compress(w.dense, Mode::high, on_threads(1)); },
      [&] { low = compress(w.dense, Mode::low, on_threads(1)); });
  require_equal(decompress(high), decompress(low), "the two modes' round trips");
  const auto size = static_cast<Index>(high.weight.size());
  report_rates(arena, times, w.dense.size() + size);
  arena.state.SetLabel(text("to {:.1f} %", percent_of_dense(size, w)));
}

void high_sparse_decompress_against_low(const Arena& arena) {
  const Weights& w = arena.weights;
  const Compressed high = compress(w.dense, Mode::high);
  Int8Matrix from_high(w.dense.rows(), w.dense.cols());
  Int8Matrix from_low(w.dense.rows(), w.dense.cols());
  const Times times = compete(
      arena.state, [&] { decompress(high, from_high, on_threads(1)); },
      [&] { decompress(w.compressed, from_low, on_threads(1)); });
  require_equal(from_high, from_low, "the two modes' weights");
  report_rates(arena, times, w.dense.size() + static_cast<Index>(high.weight.size()));
}

void prepare_against_onednn(const Arena& arena) {
  Operands o(arena);
  OneDnn peer(o.x, o.w.dense, {OneDnn::Route::prepacked, /*unsigned_x=*/false});
  Layer layer = o.layer(on_threads(1));
  const Times times = compete(
      arena.state, [&] { layer = o.layer(on_threads(1)); }, [&] { peer.reorder(); });
  layer.run(o.x, o.output);
  peer.multiply();
  o.check_against(peer);
  report_rates(arena, times, compressed_size(o.w) + layer.size_in_bytes());
  arena.state.counters.erase("peak_percent");
  arena.state.SetLabel(text("keeps {:.1f} %", percent_of_dense(layer.size_in_bytes(), o.w)));
}

void one_shot_against_zstd_and_onednn(const Arena& arena) {
  Operands o(arena);
  const MatrixView<std::int8_t> decompressed = o.plain_weights();
  const auto peer = OneDnn::fastest(o.x, decompressed, /*may_prepack=*/false);
  const Times times = compete(
      arena.state, [&] { o.run_once(1); },
      [&] {
        o.w.zstd.decompress(decompressed.data());
        peer->multiply();
      });
  report_rates(arena, times, compressed_size(o.w));
  arena.state.SetLabel(o.check_against(*peer));
}

void one_shot_against_eigen(const Arena& arena) {
  Operands o(arena);
  HalfMatrix expected(o.output.rows(), o.output.cols());
  const Times times = compete(
      arena.state, [&] { o.run_once(1); },
      [&] { reference::linear(o.x, o.w.dense, o.w.bias, o.w.scales, expected); });
  require_equal(o.output, expected, "our output and the reference's");
  report_rates(arena, times, compressed_size(o.w));
}

void prepared_against_onednn(const Arena& arena) {
  Operands o(arena);
  const Layer layer = o.layer(on_threads(1));
  const auto peer = OneDnn::fastest(o.x, o.plain_weights(), /*may_prepack=*/true);
  const Times times = compete(
      arena.state, [&] { layer.run(o.x, o.output); }, [&] { peer->multiply(); });
  report_rates(arena, times, layer.size_in_bytes());
  arena.state.SetLabel(text("keeps {:.1f} %; {}", percent_of_dense(layer.size_in_bytes(), o.w),
                            o.check_against(*peer)));
}

void other_numerics_against_default(const Arena& arena) {
  Operands o(arena);
  const Numerics slowest = {Model::ieee, 19, Accumulator::round16};
  const Layer other = o.layer({slowest, false, 1, ""});
  const Layer usual = o.layer(on_threads(1));
  const Times times = compete(
      arena.state, [&] { other.run(o.x, o.output); }, [&] { usual.run(o.x, o.output); });
  require_equal(other(o.x), reference::linear(o.x, o.w.dense, o.w.bias, o.w.scales, slowest),
                "our output and the reference's");
  report_rates(arena, times, other.size_in_bytes());
}

void one_shot_on_two_threads(const Arena& arena) {
  Operands two(arena);
  Operands one(arena);
  compete(
      arena.state, [&] { two.run_once(2); }, [&] { one.run_once(1); });
  require_equal(two.output, one.output, "two threads and one");
}

void prepared_on_two_threads(const Arena& arena) {
  Operands two(arena);
  Operands one(arena);
  const Layer on_two = two.layer(on_threads(2));
  const Layer on_one = one.layer(on_threads(1));
  compete(
      arena.state, [&] { on_two.run(two.x, two.output); }, [&] { on_one.run(one.x, one.output); });
  require_equal(two.output, one.output, "two threads and one");
}

}  // namespace linsparse::bench
