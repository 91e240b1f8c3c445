#include "io/info.h"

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

}  // namespace linsparse::files
