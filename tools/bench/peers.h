// The libraries that linsparse is measured against, each on one thread.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "linsparse/view.h"
#include "support/pages.h"

namespace linsparse::bench {

/// Limits oneDNN to one thread, and to our instruction set. Returns the peers' versions.
std::string set_up_peers(std::string_view kernels);

/// Memory on huge pages if it is large, as a prepared layer's is, so that the peers gain as much.
class HugeBuffer {
 public:
  explicit HugeBuffer(Index size) : pages_(size) { expect_writes(pages_.data(), size, size); }

  std::int8_t* data() const { return reinterpret_cast<std::int8_t*>(pages_.data()); }

 private:
  Pages pages_;
};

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
  enum class Route {
    gemm,       ///< Its BLAS-like function, which has a kernel of its own for m = 1.
    plain,      ///< Its matmul primitive, on the weight as it lies.
    prepacked,  ///< The same, on the layout that it asks for.
  };

  struct Setup {
    Route route;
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

/// oneDNN's float32 matmul, on a weight in the layout that it asks for.
class OneDnnFloat {
 public:
  /// Copies x and the weight, which are row-major.
  OneDnnFloat(MatrixView<const float> x, MatrixView<const float> dense);
  ~OneDnnFloat();

  void multiply();
  /// x · denseᵀ, row-major.
  const float* sums() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace linsparse::bench
