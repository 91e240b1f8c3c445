#include "linsparse/files/tensor_files.h"

#include <algorithm>
#include <system_error>
#include <vector>

#include "io/arguments.h"
#include "io/formats/dtypes.h"
#include "io/formats/dump.h"
#include "io/formats/npy.h"
#include "io/formats/reorder.h"
#include "io/formats/safetensors.h"
#include "io/system/input.h"
#include "support/printable.h"
#include "support/scan.h"
#include "support/text.h"

namespace linsparse::files {
namespace {

struct Argument {
  Path path;
  std::optional<std::string> suffix;  // What follows the path and a colon.
};

// Both paths and tensor names may hold colons, so the path is the longest prefix that exists.
Argument split(const std::string& argument) {
  std::error_code error;
  for (auto end = argument.size(); end != 0 && end != std::string::npos;
       end = argument.rfind(':', end - 1)) {
    const Path path = argument.substr(0, end);
    if (end == argument.size() && std::filesystem::exists(path, error)) break;
    if (std::filesystem::is_regular_file(path, error)) return {path, argument.substr(end + 1)};
  }
  return {argument, std::nullopt};
}

enum class Format { npy, safetensors, dump, raw };

// By content first: a cache may keep a file under its hash.
Format detect(const Path& path, const InputFile& file) {
  const std::string_view head = file.bytes().chars();
  if (is_npy(file.bytes()) || path.extension() == ".npy") return Format::npy;
  if (path.extension() == ".safetensors") return Format::safetensors;
  if (is_dump(file.bytes())) return Format::dump;
  if (starts_with(head, "PK\x03\x04")) {
    fail_at({file.name()}, Status::invalid_file,
            "is a zip archive (.npz or torch.save); save the tensor with numpy.save");
  }
  if (path.extension() == ".bin" || path.extension() == ".dat") return Format::raw;
  if (head.size() > 8 && starts_with(head.substr(7), {"\0{", 2})) return Format::safetensors;
  fail_at({file.name()}, Status::invalid_file,
          "expected a .npy file, FILE.safetensors:NAME, an ATB dump, or raw .bin or .dat");
}

struct RawHints {
  std::optional<Dtype> dtype;
  std::optional<Shape> shape;
  MatrixLayout layout;
};

RawHints read_hints(const Argument& argument, const std::string& name) {
  RawHints hints;
  const std::string suffix = argument.suffix.value_or("");
  for (std::string_view rest = suffix; !rest.empty();) {
    const std::string_view part = take_until(rest, ":");
    if (const auto dtype = find_dtype(part, Spelling::name); dtype && !hints.dtype) {
      hints.dtype = dtype;
    } else if (part.find_first_of("0123456789") == 0 && !hints.shape) {
      hints.shape = parse_shape(part, name);
    } else if (part == "transposed") {
      hints.layout.transposed = true;
    } else if (part == "nz" || part == "NZ") {
      hints.layout.nz = true;
    } else {
      fail_at({name}, Status::invalid_param,
              "expected :TYPE or :SHAPE, as in :int8:16x320, or :transposed or :nz, found \":{}\"",
              excerpt(suffix));
    }
  }
  return hints;
}

Tensor load_raw(const InputFile& file, const RawHints& hints, const RawLayout& layout) {
  const Dtype dtype = hints.dtype.value_or(layout.dtype);
  if (!hints.shape && !layout.shape) {
    fail_at({file.name()}, Status::invalid_tensor_dim,
            "a raw file has no shape; give it, as in {}:16x320", printable(file.name()));
  }
  Shape shape = hints.shape ? *hints.shape : *layout.shape;
  if (const auto derived = std::find(shape.begin(), shape.end(), kDerived);
      derived != shape.end()) {
    *derived = 1;
    const Index unit = byte_count(dtype, shape, file.name());
    if (unit == 0 || file.bytes().size() % unit != 0) {
      fail_at({file.name()}, Status::invalid_tensor_size,
              "expected a multiple of {} bytes of raw {}, found {}", unit, name(dtype),
              file.bytes().size());
    }
    *derived = file.bytes().size() / unit;
  }
  if (hints.layout.is_row_major()) return {dtype, shape, file.bytes(), file.name()};
  const Shape flat{file.bytes().size() / item_size(dtype)};
  return from_layout({dtype, flat, file.bytes(), file.name()}, shape, hints.layout);
}

/// For a file with a type and a shape of its own, which describe the values as they are stored.
Tensor apply_hints(const Tensor& stored, const RawHints& hints, const std::string& suffix) {
  const Shape& sizes = stored.shape();
  if (hints.dtype || hints.layout.is_row_major()) {
    fail_at({stored.file()}, Status::invalid_param,
            "has a type and shape of its own; remove \":{}\"", excerpt(suffix));
  }
  if (hints.shape) return from_layout(stored, *hints.shape, hints.layout);
  Shape shape = sizes;
  if (hints.layout.nz && sizes.size() >= 3) {  // It ends in [bands, rows, a band's columns].
    shape = {sizes.end()[-2], sizes.end()[-3] * sizes.back()};
  }
  if (hints.layout.transposed) std::reverse(shape.begin(), shape.end());
  if (shape.size() != 2) {
    fail_at({stored.file()}, Status::invalid_tensor_dim,
            "expected a matrix, found shape {}; state the shape too, as in :16x320:{}",
            to_string(sizes), excerpt(suffix));
  }
  return from_layout(stored, shape, hints.layout);
}

Tensor load_named(const InputFile& file, const std::optional<std::string>& tensor_name) {
  const Safetensors tensors(file.bytes(), file.name());
  if (tensor_name) return tensors.tensor(*tensor_name);
  const Safetensors::Entries& entries = tensors.entries();
  if (entries.size() == 1) return tensors.tensor(entries.begin()->first);
  fail_at({file.name()}, Status::invalid_param, "holds {} tensors; name one, as in {}:{}",
          entries.size(), printable(file.name()),
          entries.empty() ? "NAME" : excerpt(entries.begin()->first));
}

Tensor load_dumped(const InputFile& file) {
  const DumpFile dump = parse_dump(file.bytes(), file.name());
  if (!dump.reference.empty()) {
    fail_at({file.name()}, Status::invalid_file,
            "has no data of its own, but refers to data={}; pass that file, or replay the whole "
            "dump, which follows references",
            excerpt(dump.reference));
  }
  return dump.tensor;
}

}  // namespace

Tensor load_tensor(const std::string& argument, const RawLayout& raw) {
  const Argument parts = split(argument);
  const InputFile file(parts.path);
  const Format format = detect(parts.path, file);
  if (format == Format::safetensors) return load_named(file, parts.suffix);
  if (format == Format::raw) return load_raw(file, read_hints(parts, file.name()), raw);
  const Tensor stored =
      format == Format::npy ? parse_npy(file.bytes(), file.name()) : load_dumped(file);
  return parts.suffix ? apply_hints(stored, read_hints(parts, file.name()), *parts.suffix) : stored;
}

Tensor load_output(const std::string& argument, Dtype dtype, const Shape& shape) {
  const Argument parts = split(argument);
  const InputFile file(parts.path);
  if (detect(parts.path, file) != Format::raw) return load_tensor(argument);
  const RawHints hints = read_hints(parts, file.name());
  // With the padding of NZ it is longer. It stays flat, so that the caller can try that layout.
  const bool may_be_padded = hints.layout.is_row_major() &&
                             file.bytes().size() > byte_count(hints.dtype.value_or(dtype), shape);
  return load_raw(file, hints, {dtype, may_be_padded ? Shape{kDerived} : shape});
}

std::pair<Tensor, Tensor> load_alike(const std::string& first, const std::string& second) {
  const auto describes_itself = [](const std::string& argument) {
    const Argument parts = split(argument);
    const InputFile file(parts.path);
    return detect(parts.path, file) != Format::raw || read_hints(parts, file.name()).shape;
  };
  const bool second_leads = describes_itself(second) || !describes_itself(first);
  const std::string& leader = second_leads ? second : first;
  const std::string& follower = second_leads ? first : second;
  Dtype dtype = Dtype::float16;
  if (is_untyped(leader) && !is_untyped(follower)) {
    const Argument parts = split(follower);
    dtype = describes_itself(follower) ? load_tensor(follower).dtype()
                                       : read_hints(parts, parts.path).dtype.value_or(dtype);
  }
  const Tensor model = load_tensor(leader, {dtype});
  const Tensor other = load_output(follower, model.dtype(), model.shape());
  return second_leads ? std::pair(other, model) : std::pair(model, other);
}

void save_raw(const Path& path, const Tensor& tensor) { write_file(path, tensor.bytes()); }

void save_dump(const Path& path, const Tensor& tensor) {
  const std::string_view type = spell(tensor.dtype(), Spelling::atb);
  if (type.empty()) {
    fail_at({path}, Status::invalid_tensor_ini_match, "a dump has no {}", name(tensor.dtype()));
  }
  std::string sizes;
  for (const Index size : tensor.shape()) sizes += text("{}{}", sizes.empty() ? "" : ",", size);
  OutputFile file(path);
  file.write(
      text("$Version=1.0\n$Object.Count=1\n$Object.Length={0}\nformat=2\ndtype={1}\ndims={2}\n"
           "$Object.data=0,{0}\n$End=1\n",
           tensor.bytes().size(), type, sizes));
  file.write(tensor.bytes());
  file.commit();
}

bool is_untyped(const std::string& argument) {
  const Argument parts = split(argument);
  const InputFile file(parts.path);
  return detect(parts.path, file) == Format::raw && !read_hints(parts, file.name()).dtype;
}

}  // namespace linsparse::files
