// The libraries that linsparse is measured against, each on one thread.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "linsparse/view.h"

namespace linsparse::bench {

/// Limits oneDNN to one thread, and to AVX2 if we are. Returns the peers' versions.
std::string set_up_peers(std::string_view kernels);

/// zstd at level 1, with its contexts and its output buffer kept between calls.
class Zstd {
 public:
  explicit Zstd(Int8View dense);
  ~Zstd();

  void compress();
  void decompress(std::int8_t* out);
  Index compressed_size() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// oneDNN's int8 matmul to int32, without bias or dequantising. It views the weight.
class OneDnn {
 public:
  struct Setup {
    bool prepacked;
    /// x + 128 as uint8, which oneDNN is faster with on some CPUs. We do not time making up for it.
    bool unsigned_x;
  };

  OneDnn(Int8View x, Int8View dense, Setup setup);
  /// The setup that is fastest here, with plain weights or with either.
  static std::unique_ptr<OneDnn> fastest(Int8View x, Int8View dense, bool may_prepack);
  ~OneDnn();

  /// Packs the weight into new memory, as preparing a layer does.
  void reorder();
  void multiply();
  /// x · denseᵀ, row-major.
  std::vector<std::int32_t> sums() const;
  std::string implementation() const;

  /// Without VNNI, oneDNN sums pairs of products in 16 bits, and says that they may saturate.
  static bool may_saturate();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace linsparse::bench
