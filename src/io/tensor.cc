#include "linsparse/files/tensor.h"

#include <algorithm>
#include <cstring>

#include "io/formats/dtypes.h"
#include "support/printable.h"
#include "support/scan.h"
#include "support/text.h"

namespace linsparse::files {

Tensor::Tensor(Dtype dtype, Shape shape, Blob bytes, std::string file, std::string name)
    : dtype_(dtype),
      shape_(std::move(shape)),
      bytes_(std::move(bytes)),
      file_(std::move(file)),
      name_(std::move(name)) {
  const Index expected = byte_count(dtype_, shape_, file_, name_);
  if (bytes_.size() != expected) {
    fail_at({file_, name_}, Status::invalid_tensor_size,
            "expected {} bytes of data for {} {}, found {}", expected, files::name(dtype_),
            to_string(shape_), bytes_.size());
  }
  if (reinterpret_cast<Index>(bytes_.data()) % item_size(dtype_) != 0) {
    const auto [aligned, data] = Blob::allocate(expected);
    std::memcpy(data, bytes_.data(), expected);
    bytes_.drop_pages();
    bytes_ = aligned;
  }
}

Tensor Tensor::borrow(Dtype dtype, const void* values, const Shape& shape) {
  return {dtype, shape, Blob::borrow(values, byte_count(dtype, shape))};
}

Index Tensor::size() const { return bytes_.size() * 8 / item_bits(dtype_); }

std::string Tensor::source() const {
  return printable(file_) + (name_.empty() ? "" : ":" + excerpt(name_));
}

void Tensor::refuse(Status status, std::string_view argument, const std::string& cause) const {
  if (name_.empty()) throw Error(status, cause, {file_, std::string(argument)});
  const bool says_it = ends_with(name_, argument);
  throw Error(status, says_it ? cause : text("{}: {}", argument, cause), {file_, name_});
}

void Tensor::expect_shape(std::string_view argument, const Shape& shape) const {
  if (shape_ == shape) return;
  refuse(Status::invalid_tensor_dim, argument,
         text("expected shape {}, found {}", to_string(shape), to_string(shape_)));
}

void Tensor::expect(std::string_view argument, std::initializer_list<Dtype> dtypes) const {
  if (std::find(dtypes.begin(), dtypes.end(), dtype_) != dtypes.end()) return;
  std::vector<std::string> choices;
  choices.reserve(dtypes.size());
  for (const Dtype dtype : dtypes) choices.emplace_back(files::name(dtype));
  refuse(Status::invalid_tensor_ini_match, argument,
         text("expected {}, found {}", one_of(choices), files::name(dtype_)));
}

Bytes Tensor::byte_string(std::string_view argument) const {
  expect(argument, {Dtype::int8, Dtype::uint8});
  if (rank() != 1) {
    refuse(Status::invalid_tensor_dim, argument,
           text("expected compressed bytes, of rank 1, found shape {}{}", to_string(shape_),
                argument == "weight" && rank() == 2 ? "; compress a dense weight first" : ""));
  }
  return bytes_;
}

}  // namespace linsparse::files
