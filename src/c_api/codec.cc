// Compressing and decompressing, for C.
#include <algorithm>

#include "c_api/boundary.h"
#include "format/grid.h"
#include "linsparse/compress.h"
#include "linsparse/decompress.h"
#include "linsparse/reference.h"

using namespace linsparse;
using namespace linsparse::c_api;

linsparse_status linsparse_compress_bound(int64_t n, int64_t k, int64_t* size,
                                          linsparse_error* error) {
  return guarded(error, [&] {
    const Index most = format::Grid(n, k).raw_size() + index_size(n, k);
    *required("size", size) = most;
  });
}

linsparse_status linsparse_compress(const int8_t* dense, int64_t n, int64_t k, const char* mode,
                                    int8_t* buffer, int64_t buffer_size, linsparse_weight* weight,
                                    const linsparse_options* options, linsparse_error* error) {
  return guarded(error, [&] {
    required("buffer", buffer);
    required("weight", weight);
    const Compressed owned = compress(matrix("dense", dense, n, k),
                                      mode ? parse_mode(mode) : Mode::low, options_of(options));
    const auto weight_size = static_cast<Index>(owned.weight.size());
    const auto index_size = static_cast<Index>(owned.index.size());
    if (weight_size + index_size > buffer_size) {
      fail_at({"", "buffer"}, Status::invalid_tensor_size, "expected {} bytes or more, found {}",
              weight_size + index_size, buffer_size);
    }
    int8_t* const index = std::copy(owned.weight.begin(), owned.weight.end(), buffer);
    std::copy(owned.index.begin(), owned.index.end(), index);
    *weight = {buffer, weight_size, index, index_size, n, k};
  });
}

linsparse_status linsparse_decompress(const linsparse_weight* weight, int8_t* dense,
                                      const linsparse_options* options, linsparse_error* error) {
  return guarded(error, [&] {
    const CompressedView w = weight_of(weight);
    decompress(w, matrix("dense", dense, w.n, w.k), options_of(options));
  });
}

linsparse_status linsparse_reference_decompress(const linsparse_weight* weight, int8_t* dense,
                                                linsparse_error* error) {
  return guarded(error, [&] {
    const CompressedView w = weight_of(weight);
    reference::decompress(w, matrix("dense", dense, w.n, w.k));
  });
}
