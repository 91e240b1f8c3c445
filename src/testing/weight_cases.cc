// The suite's cases about shapes, the compressed format and integer sums.
#include <algorithm>
#include <array>
#include <utility>

#include "linsparse/blocks.h"
#include "testing/recipes.h"

namespace linsparse::testing {
namespace {

MatrixView<std::int8_t> dense_of(Case& inputs) { return {inputs.dense.data(), inputs.n, inputs.k}; }

template <Distribution Kind, Mode Coding = Mode::low>
void distributed(Case& inputs, SplitMix64& random) {
  fill_random(dense_of(inputs), Kind, random());
  inputs.mode = Coding;
}

/// Small x and a scale of 1 keep sums below 2048, where float16 is exact and hides no error of one.
void exact_sums(Case& inputs, SplitMix64& random) {
  fill_between(inputs.x, -1, 1, random);
  for (std::int32_t& bias : inputs.bias) bias = static_cast<std::int32_t>(random.between(-99, 99));
  inputs.deq_scale.assign(inputs.n, scale_word(0));
}

void identity(Case& inputs, SplitMix64& /*random*/) {
  inputs.x.assign(inputs.x.size(), 0);
  for (Index i = 0; i < inputs.m; ++i) inputs.x[i * inputs.k + i] = 1;
  inputs.bias.assign(inputs.n, 0);
  inputs.deq_scale.assign(inputs.n, scale_word(0));
}

void mixed_blocks(Case& inputs, SplitMix64& random) {
  for (const Index block : {1, 2}) {
    const BlockExtent at = block_extent(inputs.n, inputs.k, block);
    fill_random(dense_of(inputs).block(at.first_row, at.first_col, at.rows, at.cols),
                Distribution::uniform, random());
  }
}

void common_value(Case& inputs, SplitMix64& random) {
  fill_random(dense_of(inputs), Distribution::pruned, random());
  for (std::int8_t& value : inputs.dense) value ^= 0x55;
}

/// Runs of one value, of every length up to 20, between 40 values that compete for the dictionary
/// and literals from all of int8.
template <Mode Coding>
void every_code(Case& inputs, SplitMix64& random) {
  exact_sums(inputs, random);
  inputs.mode = Coding;
  std::int64_t run = 0;
  for (std::int8_t& value : inputs.dense) {
    const std::int64_t kind = random.between(0, 15);
    if (run == 0 && kind < 2) run = random.between(1, 20);
    if (run > 0) {
      value = 1;
      --run;
    } else {
      value =
          static_cast<std::int8_t>(kind == 2 ? random.between(-128, 127) : random.between(-20, 20));
    }
  }
}

/// Rows of all −128, all 127, the two in turn, and the two at random.
void fill_extremes(std::vector<std::int8_t>& values, Index cols, SplitMix64& random) {
  for (Index i = 0; i < static_cast<Index>(values.size()); ++i) {
    const std::array<bool, 4> is_lowest{true, false, i % 2 == 0, random() % 2 == 0};
    values[i] = is_lowest[i / cols % 4] ? -128 : 127;
  }
}

void extreme_products(Case& inputs, SplitMix64& random) {
  fill_extremes(inputs.x, inputs.k, random);
  fill_extremes(inputs.dense, inputs.k, random);
  // Sixty-four times smaller, so that even the largest sum stays finite.
  for (std::uint64_t& word : inputs.deq_scale) word -= std::uint64_t{6} << 23;
}

/// Sums near 2²⁵, from which the bias leaves so little that the output shows their last bit.
void cancelling_bias(Case& inputs, SplitMix64& random) {
  fill_between(inputs.dense, 120, 127, random);
  fill_between(inputs.x, 120, 126, random);
  for (Index i = 1; i < inputs.m; ++i) {
    std::copy_n(inputs.x.begin(), inputs.k, inputs.x.begin() + i * inputs.k);
    ++inputs.x[i * inputs.k + random.between(0, inputs.k - 1)];
  }
  std::vector<std::int64_t> accumulators(inputs.n);
  for (std::int64_t& accumulator : accumulators) accumulator = random.between(-999, 999);
  aim_bias(inputs, 0, accumulators);
  inputs.deq_scale.assign(inputs.n, scale_word(0));
}

// The cases below hold bytes that the compressor never writes, and that a reader must accept.

void set_entry(Case& inputs, Index block, const IndexEntry& entry) {
  inputs.index.resize(index_size(inputs.n, inputs.k));
  write_index_entry(inputs.index, block, entry);
  inputs.encoder_exact = false;
}

/// Appends one of `source`'s blocks to the case's weight, and points its index entry there.
void append_block(const Compressed& source, Index block, Case& inputs) {
  const IndexEntry entry = read_index_entry(source.index, block);
  set_entry(inputs, block, {static_cast<Index>(inputs.weight.size()), entry.length, entry.coded});
  const auto start = source.weight.begin() + entry.offset;
  inputs.weight.insert(inputs.weight.end(), start, start + entry.length);
}

void repeated_rows_differ(Case& inputs, SplitMix64& random) {
  const Index blocks = block_count(inputs.n, inputs.k);
  const BlockExtent last = block_extent(inputs.n, inputs.k, blocks - 1);
  Case decoy = inputs;
  fill_random(dense_of(decoy).block(last.first_row, 0, last.repeated_rows, inputs.k),
              Distribution::bell, random());
  const Compressed right = compress(inputs.dense_view());
  const Compressed wrong = compress(decoy.dense_view());
  for (Index block = 0; block < blocks; ++block) {
    const bool repeats = block_extent(inputs.n, inputs.k, block).repeated_rows > 0;
    append_block(repeats ? wrong : right, block, inputs);
  }
}

void blocks_out_of_order(Case& inputs, SplitMix64& /*random*/) {
  const Compressed source = compress(inputs.dense_view());
  for (Index block = block_count(inputs.n, inputs.k); block-- > 0;) {
    append_block(source, block, inputs);
  }
}

/// For a weight of two blocks side by side.
void blocks_share_bytes(Case& inputs, SplitMix64& /*random*/) {
  const Index half = inputs.k / 2;
  for (Index j = 0; j < inputs.n; ++j) {
    std::copy_n(&inputs.dense[j * inputs.k], half, &inputs.dense[j * inputs.k + half]);
  }
  append_block(compress(inputs.dense_view()), 0, inputs);
  set_entry(inputs, 1, read_index_entry(inputs.index, 0));
}

void unused_tail(Case& inputs, SplitMix64& random) {
  compress_weight(inputs);
  std::vector<std::int8_t> tail(inputs.dense.size() - inputs.weight.size());
  fill_between(tail, -128, 127, random);
  inputs.weight.insert(inputs.weight.end(), tail.begin(), tail.end());
  inputs.encoder_exact = false;
}

void padding_not_zero(Case& inputs, SplitMix64& random) {
  const BlockExtent last = block_extent(inputs.n, inputs.k, block_count(inputs.n, inputs.k) - 1);
  const Index rows = last.first_row + last.rows;
  const Index cols = last.first_col + last.cols;
  std::vector<std::int8_t> padded(rows * cols);
  fill_between(padded, 1, 3, random);
  for (Index j = 0; j < inputs.n; ++j) {
    std::copy_n(&inputs.dense[j * inputs.k], inputs.k, &padded[j * cols]);
  }
  Compressed compressed = compress({padded.data(), rows, cols});
  inputs.weight = std::move(compressed.weight);
  inputs.index = std::move(compressed.index);
  inputs.encoder_exact = false;
}

}  // namespace

std::vector<Recipe> weight_recipes() {
  using D = Distribution;
  // clang-format off
  return {
      {"exact_sums", "small sums and a scale of 1: no rounding at all", {8, 320}, 128, exact_sums},
      {"identity", "x is the identity: output [c][j] is weight [j][c]", {288, 288}, 144, identity},
      {"whole_blocks", "whole blocks only; one row of x", {1, 1024}, 256},
      {"narrow_block", "a last block of 64 columns", {16, 320}, 128},
      {"repeated_rows", "a last row of blocks that overlaps the one before", {7, 512}, 320},
      {"most_rows", "the largest m that the manual allows", {256, 448}, 192},
      {"raw_blocks", "blocks stored raw; full-range products", {9, 320}, 128, distributed<D::uniform>},
      {"mixed_blocks", "raw and coded blocks together", {33, 512}, 256, mixed_blocks},
      {"pruned", "60 % zeros", {17, 384}, 128, distributed<D::pruned>},
      {"sparse", "97 % zeros: packets full of double codes", {5, 512}, 128, distributed<D::sparse>},
      {"sparse_high", "high-sparse packets that end at 64 bytes", {5, 512}, 128, distributed<D::sparse, Mode::high>},
      {"common_value", "the commonest value is not zero", {4, 320}, 128, common_value},
      {"every_code", "every low-sparse code and literal", {16, 512}, 128, every_code<Mode::low>},
      {"every_code_high", "every high-sparse code and literal", {16, 512}, 128, every_code<Mode::high>},
      {"extreme_products", "only -128 and 127: pairs of products pass 16 bits", {4, 2048}, 128, extreme_products},
      {"cancelling_bias", "sums past 24 bits that the bias cancels", {4, 2304}, 128, cancelling_bias},
      {"repeated_rows_differ", "the later copy of repeated rows must be ignored", {4, 320}, 192, repeated_rows_differ},
      {"blocks_out_of_order", "offsets must be followed", {3, 512}, 256, blocks_out_of_order},
      {"blocks_share_bytes", "two index entries with one offset", {2, 512}, 128, blocks_share_bytes},
      {"unused_tail", "a weight of k * n bytes with a random tail", {3, 512}, 128, unused_tail},
      {"far_blocks", "blocks past 8 MiB: offsets need more than 16 bits", {1, 4096}, 2176, nullptr, D::uniform},
      {"one_element", "the smallest call", {1, 1}, 1},
      {"short_block", "fewer than 128 rows in a block; m above 256", {300, 33}, 20},
      {"ragged_edges", "k and n just past a block; x of rank 3", {2, 3, 257}, 257},
      {"padding_not_zero", "values in padded rows and columns must be ignored", {3, 287}, 250, padding_not_zero},
      {"longest_k", "the largest k; a sum just under 2^31", {2, kMaxK}, 4, extreme_products},
  };
  // clang-format on
}

}  // namespace linsparse::testing
