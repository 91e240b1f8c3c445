#include "io/formats/npy.h"

#include <algorithm>
#include <optional>

#include "io/formats/dtypes.h"
#include "io/formats/reorder.h"
#include "io/system/input.h"
#include "linsparse/files/tensor_files.h"
#include "support/arithmetic.h"
#include "support/printable.h"
#include "support/scan.h"
#include "support/text.h"

namespace linsparse::files {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr Index kVersionAt = 6;
constexpr Index kLengthAt = 8;

[[noreturn]] void refuse_pickle(const Path& name) {
  fail_at(
      {name}, Status::invalid_file,
      "holds pickled Python objects, which are never loaded. If you trust the file, re-save "
      "each array in it: numpy.save(NEW, numpy.array(numpy.load(OLD, allow_pickle=True).tolist(), "
      "dtype=TYPE)), or, for a dict, numpy.save(NEW, numpy.load(OLD, "
      "allow_pickle=True).item()[KEY])");
}

struct NpyHeader {
  std::optional<std::string_view> descr;
  std::optional<bool> fortran_order;
  std::optional<Shape> shape;
};

// Reads the Python literal {'descr': '<i4', 'fortran_order': False, 'shape': (2, 3), }.
class HeaderParser {
 public:
  HeaderParser(std::string_view literal, const Path& name) : rest_(literal), name_(name) {}

  NpyHeader parse() {
    NpyHeader header;
    expect("{");
    until("}", [&] {
      const std::string_view key = quoted();
      expect(":");
      if (key == "descr") {
        if (accept("[")) refuse("a plain type, not a structured one");
        header.descr = quoted();
      } else if (key == "fortran_order") {
        header.fortran_order = accept("True");
        if (!*header.fortran_order) expect("False");
      } else if (key == "shape") {
        expect("(");
        header.shape.emplace();
        until(")", [&] { header.shape->push_back(size()); });
      } else {
        refuse("only the keys descr, fortran_order and shape");
      }
    });
    if (!header.descr || !header.fortran_order || !header.shape) {
      refuse("the keys descr, fortran_order and shape");
    }
    return header;
  }

 private:
  [[noreturn]] void refuse(std::string_view expected) const {
    fail_at({name_}, Status::invalid_file, "bad .npy header: expected {}, at \"{}\"", expected,
            printable(rest_.substr(0, 24)));
  }
  std::string_view take_while(std::string_view characters) {
    const std::string_view taken = rest_.substr(0, rest_.find_first_not_of(characters));
    rest_.remove_prefix(taken.size());
    return taken;
  }
  void skip_spaces() { take_while(" \t\r\n"); }
  bool accept(std::string_view token) {
    skip_spaces();
    if (!starts_with(rest_, token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }
  void expect(std::string_view token) {
    if (!accept(token)) refuse(token);
  }
  template <class Item>
  void until(std::string_view closer, const Item& item) {
    while (!accept(closer)) {
      item();
      if (!accept(",")) return expect(closer);
    }
  }
  std::string_view quoted() {
    if (accept("\"")) return take_until(rest_, "\"");
    expect("'");
    return take_until(rest_, "'");
  }
  Index size() {
    skip_spaces();
    const std::optional<Index> value = parse_integer(take_while("0123456789"));
    if (!value) refuse("a size from 0 to 2^63 - 1");
    accept("L");  // Python 2 wrote its long integers so.
    return *value;
  }

  std::string_view rest_;
  const Path& name_;
};

// The header's text, which the data follows.
Blob find_header(const Blob& file, const Path& name) {
  if (!is_npy(file)) {
    if (starts_with(file.chars(), "\x80")) refuse_pickle(name);
    fail_at({name}, Status::invalid_file, "expected a .npy file, found {}",
            file.size() == 0                          ? "an empty one"
            : starts_with(file.chars(), "PK\x03\x04") ? "a zip archive (.npz or torch.save)"
                                                      : "one that does not start with \\x93NUMPY");
  }
  if (file.size() < kLengthAt + 4) {
    fail_at({name}, Status::invalid_file, "the file ends inside its .npy header");
  }
  const int version = file.data()[kVersionAt];
  if (version < 1 || version > 3) {
    fail_at({name}, Status::invalid_file, "expected .npy version 1, 2 or 3, found {}", version);
  }
  const Index start = kLengthAt + (version == 1 ? 2 : 4);
  const Index length = version == 1 ? read_word<std::uint16_t>(file.data() + kLengthAt)
                                    : read_word<std::uint32_t>(file.data() + kLengthAt);
  if (length > kMaxNpyHeader) {
    fail_at({name}, Status::invalid_file, "a .npy header of {} bytes is past the limit of {}",
            length, kMaxNpyHeader);
  }
  if (length > file.size() - start) {
    fail_at({name}, Status::invalid_file, "the file ends inside its .npy header");
  }
  return file.slice(start, length);
}

}  // namespace

bool is_npy(const Blob& file) { return starts_with(file.chars(), kMagic); }

Tensor parse_npy(const Blob& file, const Path& name) {
  const Blob literal = find_header(file, name);
  const NpyHeader header = HeaderParser(literal.chars(), name).parse();

  std::string_view type = *header.descr;
  const bool big_endian = starts_with(type, ">");
  if (type.find_first_of("<>|=") == 0) type.remove_prefix(1);
  if (starts_with(type, "O")) refuse_pickle(name);
  const std::optional<Dtype> dtype = find_dtype(type, Spelling::npy);
  if (!dtype) {
    fail_at({name}, Status::invalid_tensor_ini_match,
            "expected an integer or float type, found \"{}\"", excerpt(*header.descr));
  }

  // Like numpy.load, ignore whatever follows the array.
  const Index start = literal.data() + literal.size() - file.data();
  const Index size =
      std::min(byte_count(*dtype, *header.shape, name.native()), file.size() - start);
  Tensor tensor(*dtype, *header.shape, file.slice(start, size), name);
  if (big_endian) tensor = from_big_endian(tensor);
  return *header.fortran_order ? from_column_major(tensor) : tensor;
}

Tensor read_npy(const Path& path) { return parse_npy(InputFile(path).bytes(), path); }

void write_npy(OutputFile& file, const Tensor& tensor) {
  const std::string_view type = spell(tensor.dtype(), Spelling::npy);
  if (type.empty()) {
    fail_at({file.name()}, Status::invalid_tensor_ini_match, ".npy has no {}",
            name(tensor.dtype()));
  }
  const std::string sizes = to_string(tensor.shape());
  std::string literal = text("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                             item_size(tensor.dtype()) == 1 ? '|' : '<', type,
                             sizes.substr(1, sizes.size() - 2), tensor.rank() == 1 ? "," : "");
  constexpr Index kStart = kLengthAt + 2;
  constexpr Index kAlignment = 64;
  literal.resize(round_up(kStart + Index(literal.size()) + 1, kAlignment) - kStart, ' ');
  literal.back() = '\n';

  std::string header(kMagic);
  header += {1, 0, static_cast<char>(literal.size()), static_cast<char>(literal.size() >> 8)};
  file.write(header + literal);
  file.write(tensor.bytes());
}

void save_npy(const Path& path, const Tensor& tensor) {
  OutputFile file(path);
  write_npy(file, tensor);
  file.commit();
}

}  // namespace linsparse::files
