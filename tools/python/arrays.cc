#include "python/arrays.h"

#include <fmt/format.h>

#include <cstdlib>

namespace linsparse::python {
namespace {

using Code = nb::dlpack::dtype_code;

constexpr DType kOtherDType{Code::Bool, 0};

// `letter` is a format of the struct module, without its byte order.
DType buffer_dtype(std::string_view letter, Index item_size) {
  const int bits = static_cast<int>(8 * item_size);
  const auto is_one_of = [&](std::string_view letters) {
    return letter.size() == 1 && letters.find(letter[0]) != std::string_view::npos;
  };
  if (is_one_of("bhilq")) return {Code::Int, bits};
  if (is_one_of("BHILQ")) return {Code::UInt, bits};
  if (is_one_of("efd")) return {Code::Float, bits};
  if (letter == "?") return {Code::Bool, bits};
  if (letter == "Zf") return {Code::Complex, bits};
  return kOtherDType;
}

}  // namespace

void Array::ReleaseBuffer::operator()(Py_buffer* buffer) const {
  PyBuffer_Release(buffer);
  delete buffer;
}

Array::Array(std::string_view argument, nb::handle object)
    : argument_(argument), object_(nb::borrow(object)) {
  if (PyObject_CheckBuffer(object.ptr()) != 0) {
    open_buffer();
  } else if (is_tensor(object)) {
    open_tensor();
  } else {
    refuse(Status::invalid_tensor_ini_match,
           fmt::format("expected a NumPy array or a torch tensor, found {}",
                       nb::inst_name(object).c_str()));
  }
}

Array Array::empty(DType dtype, const Shape& shape, Framework framework) {
  Array array("output", new_array(dtype, shape));
  array.framework_ = framework;
  return array;
}

nb::object Array::object() const {
  return framework_ == Framework::torch && buffer_ ? to_torch(object_) : object_;
}

void Array::open_buffer() {
  buffer_.reset(new Py_buffer{});
  if (PyObject_GetBuffer(object_.ptr(), buffer_.get(), PyBUF_RECORDS_RO) != 0) {
    const nb::python_error error;
    refuse(Status::invalid_tensor_ini_match, "expected an array of numbers: " + str(error.value()));
  }
  std::string_view format = buffer_->format == nullptr ? "B" : buffer_->format;
  swapped_ = format.find_first_of(PY_LITTLE_ENDIAN ? ">!" : "<") == 0;
  if (format.find_first_of("@=<>!") == 0) format.remove_prefix(1);
  data_ = buffer_->buf;
  dtype_ = buffer_dtype(format, buffer_->itemsize);
  read_only_ = buffer_->readonly != 0;
  shape_.assign(buffer_->shape, buffer_->shape + buffer_->ndim);
  strides_.resize(shape_.size());
  Index row_major = buffer_->itemsize;  // ctypes gives no strides.
  for (std::size_t axis = shape_.size(); axis-- > 0; row_major *= shape_[axis]) {
    strides_[axis] = buffer_->strides == nullptr ? row_major : buffer_->strides[axis];
  }
}

void Array::open_tensor() {
  framework_ = Framework::torch;
  // PyTorch can negate or conjugate lazily, by a flag that the tensor's memory does not show.
  if (has_lazy_sign(object_)) {
    object_ = copy_tensor(object_);
    read_only_ = true;
  }
  std::string fault;
  try {
    tensor_ = tensor_memory(object_);
  } catch (const nb::python_error& error) {
    fault = fmt::format(" ({})", str(error.value()));
  }
  // A fake tensor reports the CPU, and has no memory.
  if (!tensor_.is_valid() || tensor_.device_type() != nb::device::cpu::value ||
      (tensor_.data() == nullptr && tensor_.size() != 0)) {
    refuse(Status::invalid_tensor_ini_match,
           fmt::format("expected a dense tensor in CPU memory, found a {} one on {}{}",
                       str(object_.attr("layout")), str(object_.attr("device")), fault));
  }
  data_ = const_cast<void*>(tensor_.data());
  dtype_ = {static_cast<Code>(tensor_.dtype().code), tensor_.dtype().bits};
  shape_.assign(tensor_.shape_ptr(), tensor_.shape_ptr() + tensor_.ndim());
  strides_.assign(tensor_.stride_ptr(), tensor_.stride_ptr() + tensor_.ndim());
  for (std::int64_t& stride : strides_) stride *= item_size();
}

void Array::replace_with_copy() {
  *this = Array(argument_, buffer_ ? copy_buffer(object_, dtype_) : copy_tensor(object_));
}

Index Array::size() const {
  Index size = 1;
  for (const std::int64_t extent : shape_) size *= extent;
  return size;
}

bool Array::is_native() const {
  auto offsets = reinterpret_cast<std::uintptr_t>(data_);
  for (const std::int64_t stride : strides_) offsets |= stride;
  return !swapped_ && offsets % item_size() == 0;
}

bool Array::is_contiguous() const {
  Index expected = item_size();
  for (std::size_t axis = shape_.size(); axis-- > 0; expected *= shape_[axis]) {
    if (shape_[axis] != 1 && strides_[axis] != expected) return false;
  }
  return true;
}

// The distance from each row to the next, if that is the same for all.
std::optional<Index> Array::row_stride() const {
  Index stride = 0;
  Index rows = 1;
  for (Index axis = static_cast<Index>(shape_.size()) - 2; axis >= 0; rows *= shape_[axis--]) {
    if (rows == 1) stride = strides_[axis];
    if (shape_[axis] != 1 && strides_[axis] != stride * rows) return std::nullopt;
  }
  return stride;
}

Array::Layout Array::layout() {
  const Index cols = shape_.empty() ? 1 : shape_.back();
  Index rows = 1;
  for (std::size_t axis = 0; axis + 1 < shape_.size(); ++axis) rows *= shape_[axis];
  detail::checked_cols(argument_, rows, cols);
  if (!is_native() || !row_stride()) replace_with_copy();
  return {rows, cols, *row_stride() / item_size(), cols == 1 ? 1 : strides_.back() / item_size()};
}

Array::Layout Array::writable_layout() {
  const auto refuse_as = [&](const std::string& found) {
    refuse(Status::invalid_param, "expected a writable array, found " + found);
  };
  if (read_only_) refuse_as(buffer_ ? "a read-only one" : "a lazily negated one");
  if (!is_native() || !row_stride()) refuse_as("one that is unaligned, byte-swapped or uneven");
  const Layout result = layout();
  const Index down = std::abs(result.row_stride);
  const Index across = std::abs(result.col_stride);
  const bool rows_apart = result.rows == 1 || down > (result.cols - 1) * across;
  const bool cols_apart = result.cols == 1 || across > (result.rows - 1) * down;
  if (!(rows_apart && across != 0) && !(cols_apart && down != 0)) {
    refuse_as("one whose strides overlap, as a broadcast's do");
  }
  return result;
}

void* Array::contiguous_data() {
  if (size() != 0 && (!is_native() || !is_contiguous())) {
    detail::checked_cols(argument_, 1, size());
    replace_with_copy();
  }
  return data_;
}

Bytes Array::bytes() {
  check_dtype(kDType<std::int8_t>, kDType<std::uint8_t>);
  check_rank(1);
  column_count(argument_, shape_);  // Refuses an empty array with ATB's status.
  return {static_cast<const std::uint8_t*>(contiguous_data()), size()};
}

Bias Array::bias() {
  check_dtype(kDType<std::int32_t>);
  column_count(argument_, shape_);
  return flat<std::int32_t>();
}

Span<const std::uint64_t> Array::words() {
  check_dtype(kDType<std::uint64_t>, kDType<std::int64_t>,
              "; make_deq_scale turns float32 multipliers into words");
  return {static_cast<const std::uint64_t*>(contiguous_data()), size()};
}

DeqScales Array::deq_scales() {
  const Span<const std::uint64_t> values = words();
  if (!shape_.empty()) column_count(argument_, shape_);
  return values;
}

std::pair<std::uintptr_t, std::uintptr_t> Array::address_range() const {
  auto first = reinterpret_cast<std::uintptr_t>(data_);
  auto last = first + item_size();
  for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
    (strides_[axis] < 0 ? first : last) += (shape_[axis] - 1) * strides_[axis];
  }
  return {first, last};
}

bool Array::may_overlap(const Array& other) const {
  const auto [first, last] = address_range();
  const auto [other_first, other_last] = other.address_range();
  return first < other_last && other_first < last;
}

void Array::refuse(Status status, std::string cause) const {
  throw Error(status, std::move(cause), {"", std::string(argument_)});
}

void Array::refuse_dtype(std::string_view expected, std::string_view advice) const {
  const nb::object found = nb::getattr(object_, "dtype", nb::inst_name(object_));
  refuse(Status::invalid_tensor_ini_match,
         fmt::format("expected {}, found {}{}", expected, str(found), advice));
}

void Array::check_dtype(DType expected, DType alternative, std::string_view advice) const {
  if (dtype_ == expected || dtype_ == alternative) return;
  refuse_dtype(name(expected) + (alternative == expected ? "" : " or " + name(alternative)),
               advice);
}

void Array::check_shape(const Shape& expected) const {
  if (shape_ != expected) {
    refuse(Status::invalid_tensor_dim,
           fmt::format("expected shape {}, found {}", to_string(expected), to_string(shape_)));
  }
}

void Array::check_rank(std::size_t rank) const {
  if (shape_.size() != rank) {
    refuse(Status::invalid_tensor_dim,
           fmt::format("expected rank {}, found shape {}", rank, to_string(shape_)));
  }
}

}  // namespace linsparse::python
