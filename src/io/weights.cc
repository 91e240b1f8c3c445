#include "linsparse/files/weights.h"

#include "io/blame.h"
#include "io/formats/dtypes.h"
#include "io/formats/npy.h"
#include "io/system/folders.h"
#include "linsparse/decompress.h"
#include "support/text.h"

namespace linsparse::files {
namespace {

constexpr Index kTiling = 8;

}  // namespace

Tensor make_info(Dtype dtype, const Shape& dense) {
  return Tensor::adopt(Shape{kTiling, kTiling, dense.at(1) * item_size(dtype), dense.at(0), 1});
}

Shape read_info(const Tensor& info, Dtype dtype) {
  if (info.dtype() != Dtype::int64 || info.size() != kInfoSize) {
    info.refuse(Status::invalid_file, "info",
                text("expected int64 [{}], found {} {}", kInfoSize, name(info.dtype()),
                     to_string(info.shape())));
  }
  const auto values = info.values<std::int64_t>("info");
  const Index cols = values[2];
  const Index rows = values[3];
  const Index item = item_size(dtype);
  // The vendor's tools may record other tilings for a weight smaller than one block.
  const bool tiled = (values[0] == kTiling && values[1] == kTiling) || rows < 128 || cols < 256;
  const auto is_size = [](Index size) { return size >= 1 && size <= kMaxElements; };
  if (!tiled || !is_size(rows) || !is_size(cols) || cols % item != 0 || values[4] != 1) {
    info.refuse(Status::invalid_file, "info",
                text("expected [8, 8, {}, n, 1], found {}", item == 1 ? "k" : "2k",
                     to_string(Shape(values.begin(), values.end()))));
  }
  return {rows, cols / item};
}

void compress_to_folder(const Tensor& dense, const Path& folder, std::optional<Mode> mode,
                        const Options& options) {
  dense.expect("dense weight", {Dtype::int8, Dtype::float16});
  if (dense.rank() != 2) {
    dense.refuse(Status::invalid_tensor_dim, "dense weight",
                 "expected shape [n, k], found " + to_string(dense.shape()));
  }
  std::optional<OutputDirectory> fresh;
  if (!is_folder(folder)) fresh.emplace(folder);
  const auto place = [&](const char* file) { return fresh ? fresh->file(file) : folder / file; };
  OutputFile weight(place("weight.npy"));
  OutputFile info(place("info.npy"));
  OutputFile index(place("index.npy"));

  const Int8View bytes(reinterpret_cast<const std::int8_t*>(dense.bytes().data()), dense.shape()[0],
                       dense.shape()[1] * item_size(dense.dtype()));
  const Mode usual = dense.dtype() == Dtype::float16 ? Mode::high : Mode::low;
  Compressed compressed = blaming({{"dense weight", dense}},
                                  [&] { return compress(bytes, mode.value_or(usual), options); });
  write_npy(weight, Tensor::adopt(std::move(compressed.weight)));
  write_npy(index, Tensor::adopt(std::move(compressed.index)));
  write_npy(info, make_info(dense.dtype(), dense.shape()));
  OutputFile::commit_together({&weight, &info, &index});
  if (fresh) fresh->commit();
}

Tensor decompress_tensor(const Tensor& weight, const Tensor& index, Dtype dtype, const Shape& dense,
                         const Options& options) {
  if ((dtype != Dtype::int8 && dtype != Dtype::float16) || dense.size() != 2) {
    fail_at({{}, "dense weight"}, Status::invalid_param,
            "expected int8 or float16 [n, k], found {} {}", name(dtype), to_string(dense));
  }
  const CompressedView compressed{weight.byte_string("weight"), index.byte_string("index"),
                                  dense[0], byte_count(dtype, {dense[1]})};
  return blaming({{"weight", weight}, {"index", index}}, [&] {
    check_index(compressed);  // Before allocating for an n and k that may be wrong.
    const auto [bytes, data] = Blob::allocate(compressed.n * compressed.k);
    decompress(compressed, {reinterpret_cast<std::int8_t*>(data), compressed.n, compressed.k},
               options);
    return Tensor(dtype, dense, bytes);
  });
}

}  // namespace linsparse::files
