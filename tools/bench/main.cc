// Lists the contests and runs them. docs/performance.md explains the output.
#include <cstdio>
#include <functional>
#include <memory>
#include <string>

#include "contests.h"
#include "linsparse/files/tensor_files.h"
#include "machine.h"
#include "support/text.h"
#include "table.h"

namespace linsparse::bench {
namespace {

constexpr int kRounds = 9;

using Contest = void (*)(const Arena&);

/// A weight that is made only if one of its contests runs.
struct Source {
  std::string name;
  std::function<Int8Matrix()> make;
};

Source generated(Distribution distribution, Index k, Index n) {
  return {text("{}/{}x{}", name(distribution), k, n),
          [=] { return random_matrix(n, k, distribution, 7); }};
}

class Schedule {
 public:
  explicit Schedule(Machine machine) : machine_(machine) {}

  /// `m` is 0 for contests without an x.
  void add(const char* title, Contest contest, const Source& source, Index m = 0) {
    const std::string name = text("{}/{}{}", title, source.name, m == 0 ? "" : text("/{}", m));
    benchmark::RegisterBenchmark(name.c_str(),
                                 [this, contest, source, m](benchmark::State& state) {
                                   contest({state, machine_, weights_of(source), m});
                                 })
        ->Iterations(kRounds)
        ->UseManualTime()
        ->Unit(benchmark::kMillisecond);
  }

  void add_peer_contests(const Source& source) {
    add("compress", compress_against_zstd, source);
    add("decompress", decompress_against_zstd, source);
    add("prepare", prepare_against_onednn, source, 16);
    constexpr Index kRows[] = {1, 2, 3, 4, 8, 16, 32, 64, 256};
    for (const Index m : kRows) add("one-shot", one_shot_against_zstd_and_onednn, source, m);
    for (const Index m : kRows) add("prepared", prepared_against_onednn, source, m);
  }

 private:
  Weights& weights_of(const Source& source) {
    if (source.name != current_name_) {
      current_.reset();
      current_ = std::make_unique<Weights>(source.make());
      current_name_ = source.name;
    }
    return *current_;
  }

  Machine machine_;
  std::string current_name_;
  std::unique_ptr<Weights> current_;
};

void add_generated(Schedule& schedule) {
  constexpr Index kShapes[][2] = {{320, 128},    {1024, 1024},  {2048, 2048}, {4096, 4096},
                                  {4096, 11008}, {18944, 3584}, {3001, 2777}};
  for (const auto distribution :
       {Distribution::lowbit, Distribution::m6, Distribution::bell, Distribution::pruned,
        Distribution::sparse, Distribution::uniform}) {
    for (const auto& [k, n] : kShapes) schedule.add_peer_contests(generated(distribution, k, n));
    const Source square = generated(distribution, 4096, 4096);
    schedule.add("memcpy", decompress_against_memcpy, square);
    schedule.add("high-compress", high_sparse_compress_against_low, square);
    schedule.add("high-decompress", high_sparse_decompress_against_low, square);
  }

  const Source square = generated(Distribution::lowbit, 4096, 4096);
  for (const Index m : {16, 256}) {
    schedule.add("eigen", one_shot_against_eigen, square, m);
    schedule.add("threads-one-shot", one_shot_on_two_threads, square, m);
    schedule.add("threads-prepared", prepared_on_two_threads, square, m);
  }
  schedule.add("numerics", other_numerics_against_default, square, 16);

  schedule.add("float16-memory", half_layer_against_memory,
               generated(Distribution::lowbit, 4096, 32768), 1);
  for (const Source& source : {generated(Distribution::lowbit, 1536, 576), square}) {
    for (const Index m : {1, 4, 16, 256})
      schedule.add("float16", half_layer_against_onednn, source, m);
  }

  // Ten times the usual m, and then n.
  schedule.add("tenfold-one-shot", one_shot_against_zstd_and_onednn, square, 2560);
  schedule.add("tenfold-prepared", prepared_against_onednn, square, 2560);
  const Source tall = generated(Distribution::lowbit, 4096, 110080);
  schedule.add("tenfold-one-shot", one_shot_against_zstd_and_onednn, tall, 16);
  schedule.add("tenfold-prepared", prepared_against_onednn, tall, 16);
}

/// Arguments that are not Google Benchmark's name int8 `[n, k]` tensors to use as the weights.
void run(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  const Machine machine = {measure_dot_product_peak(selected_kernels()), measure_read_bandwidth()};
  benchmark::AddCustomContext("peers", set_up_peers(selected_kernels()));
  benchmark::AddCustomContext("kernels", std::string(selected_kernels()));
  benchmark::AddCustomContext("dot-product peak",
                              text("{:.0f} GOP/s", machine.operations_per_second / 1e9));
  benchmark::AddCustomContext("memory read", text("{:.1f} GB/s", machine.bytes_per_second / 1e9));

  Schedule schedule(machine);
  if (argc == 1) add_generated(schedule);
  for (int i = 1; i < argc; ++i) {
    const files::Tensor tensor = files::load_tensor(argv[i]);
    const Int8View dense = tensor.matrix<std::int8_t>("weights");
    const auto copy = [tensor, dense] {
      return Int8Matrix(Eigen::Map<const Int8Matrix>(dense.data(), dense.rows(), dense.cols()));
    };
    schedule.add_peer_contests({text("file{}/{}x{}", i, dense.cols(), dense.rows()), copy});
  }
  Table table;
  benchmark::RunSpecifiedBenchmarks(&table);
}

}  // namespace
}  // namespace linsparse::bench

int main(int argc, char** argv) {
  try {
    linsparse::bench::run(argc, argv);
    return 0;
  } catch (const linsparse::Error& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 2;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}
