// What is measured against what. Each contest also checks that the two sides agree.
#pragma once

#include <benchmark/benchmark.h>

#include "linsparse/linsparse.h"
#include "peers.h"

namespace linsparse::bench {

struct Machine {
  double operations_per_second;
  double bytes_per_second;
};

/// One weight, in every form that a contest needs.
struct Weights {
  explicit Weights(Int8Matrix values);

  Int8Matrix dense;
  Compressed compressed;
  std::vector<std::int32_t> bias;
  std::vector<std::uint64_t> scales;
  Zstd zstd;
};

struct Arena {
  benchmark::State& state;
  const Machine& machine;
  Weights& weights;
  Index m;
};

void compress_against_zstd(const Arena& arena);
void decompress_against_zstd(const Arena& arena);
void decompress_against_memcpy(const Arena& arena);
void high_sparse_compress_against_low(const Arena& arena);
void high_sparse_decompress_against_low(const Arena& arena);
void prepare_against_onednn(const Arena& arena);
void one_shot_against_zstd_and_onednn(const Arena& arena);
void one_shot_against_eigen(const Arena& arena);
void prepared_against_onednn(const Arena& arena);
void other_numerics_against_default(const Arena& arena);
void one_shot_on_two_threads(const Arena& arena);
void prepared_on_two_threads(const Arena& arena);
void half_layer_against_memory(const Arena& arena);
void half_layer_against_onednn(const Arena& arena);

}  // namespace linsparse::bench
