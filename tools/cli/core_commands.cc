// run, compress, decompress and kernels.
#include <optional>
#include <system_error>

#include "cli/commands.h"
#include "io/npy.h"
#include "io/operands.h"
#include "io/tensor_argument.h"
#include "linsparse/compress.h"
#include "linsparse/decompress.h"
#include "support/text.h"

namespace linsparse::cli {
namespace {

using files::Dtype;
using files::Tensor;

// A checkpoint's `info` is [tilingK, tilingN, k, n, 1], where k counts bytes.
constexpr Index kInfoSize = 5;
constexpr Index kInfoTiling = 8;
constexpr Index kInfoK = 2;
constexpr Index kInfoN = 3;

std::optional<Index> size_option(const Arguments& arguments, std::string_view name) {
  if (!arguments.has(name)) return std::nullopt;
  return arguments.integer(name, 1, kMaxElements);
}

void check_size(std::string_view name, std::optional<Index> given, Index found,
                const Tensor& tensor) {
  if (given && *given != found) {
    fail(Status::invalid_tensor_dim, "{} is {}, but {} has {}", name, *given, tensor.source(),
         found);
  }
}

files::Operands read_operands(const Arguments& arguments) {
  if (!arguments.has("CASE_DIR")) {
    if (!arguments.has("--x")) {
      fail(Status::invalid_param,
           "expected a case folder, or --x, --weight, --index, --bias and --deq-scale");
    }
    return files::load_operands({arguments.get("--x"), arguments.get("--weight"),
                                 arguments.get("--bias"), arguments.get("--deq-scale"),
                                 arguments.get("--index"), size_option(arguments, "--k")});
  }
  for (const char* name : {"--x", "--weight", "--index", "--bias", "--deq-scale", "--k"}) {
    if (arguments.has(name)) {
      fail(Status::invalid_param, "expected a case folder or {}, found both", name);
    }
  }
  return files::load_case(arguments.get("CASE_DIR"));
}

Exit run_operator(const Arguments& arguments) {
  const Options options = read_options(arguments);
  const files::Operands operands = read_operands(arguments);
  files::OutputFile output(arguments.get("--output"));
  files::write_npy(output, operands.run(options));
  output.commit();
  return Exit::success;
}

Tensor read_dense(const Arguments& arguments) {
  const std::optional<Index> n = size_option(arguments, "--n");
  const std::optional<Index> k = size_option(arguments, "--k");
  files::RawLayout raw{Dtype::int8, std::nullopt};
  if (n || k) raw.shape = {n.value_or(files::kDerived), k.value_or(files::kDerived)};
  Tensor dense = files::load_tensor(arguments.get("DENSE"), raw);
  dense.expect("dense weight", {Dtype::int8, Dtype::float16});
  if (dense.rank() != 2) {
    fail(Status::invalid_tensor_dim, "dense weight: expected shape [n, k], found {} in {}",
         to_string(dense.shape()), dense.source());
  }
  check_size("--n", n, dense.shape()[0], dense);
  check_size("--k", k, dense.shape()[1], dense);
  return dense;
}

Exit compress_weight(const Arguments& arguments) {
  const Options options = read_options(arguments);
  const Tensor dense = read_dense(arguments);
  const Mode usual = dense.dtype() == Dtype::float16 ? Mode::high : Mode::low;
  const Mode mode = parse_mode(arguments.get_or("--mode", name(usual)));

  // A folder that exists, such as a case in the making, keeps its other files.
  const files::Path path = arguments.get("--output");
  std::optional<files::OutputDirectory> fresh;
  if (std::error_code error; !std::filesystem::is_directory(path, error)) fresh.emplace(path);
  const auto place = [&](const char* file) { return fresh ? fresh->file(file) : path / file; };
  files::OutputFile weight(place("weight.npy"));
  files::OutputFile info(place("info.npy"));
  files::OutputFile index(place("index.npy"));

  const Int8View bytes(reinterpret_cast<const std::int8_t*>(dense.bytes().data()), dense.shape()[0],
                       dense.shape()[1] * files::item_size(dense.dtype()));
  Compressed compressed = compress(bytes, mode, options);
  files::write_npy(weight, Tensor::adopt(std::move(compressed.weight)));
  files::write_npy(index, Tensor::adopt(std::move(compressed.index)));
  files::write_npy(info,
                   Tensor::adopt(Shape{kInfoTiling, kInfoTiling, compressed.k, compressed.n, 1}));
  files::OutputFile::commit_together({&weight, &info, &index});
  if (fresh) fresh->commit();
  return Exit::success;
}

Shape read_dense_shape(const Arguments& arguments, Dtype dtype) {
  const std::optional<Index> n = size_option(arguments, "--n");
  const std::optional<Index> k = size_option(arguments, "--k");
  if (!arguments.has("--info")) {
    if (n && k) return {*n, *k};
    fail(Status::invalid_param, "expected --n and --k, or --info: the format records neither");
  }
  const Tensor info = files::load_tensor(arguments.get("--info"), {Dtype::int64});
  const auto values = info.values<std::int64_t>("info");
  const auto is_size = [](Index size) { return size >= 1 && size <= kMaxElements; };
  if (values.size() != kInfoSize || !is_size(values[kInfoN]) || !is_size(values[kInfoK]) ||
      values[kInfoK] % files::item_size(dtype) != 0) {
    fail(Status::invalid_tensor_dim, "info: expected the values [8, 8, {}, n, 1] in {}",
         dtype == Dtype::int8 ? "k" : "2k", info.source());
  }
  Shape shape{values[kInfoN], values[kInfoK] / files::item_size(dtype)};
  check_size("--n", n, shape[0], info);
  check_size("--k", k, shape[1], info);
  return shape;
}

Exit decompress_weight(const Arguments& arguments) {
  const Options options = read_options(arguments);
  const std::string type = arguments.get_or("--dtype", "int8");
  if (type != "int8" && type != "float16") {
    fail(Status::invalid_param, "--dtype: expected int8 or float16, found \"{}\"", type);
  }
  const Dtype dtype = *files::find_dtype(type, files::Spelling::name);
  const Shape shape = read_dense_shape(arguments, dtype);
  const Tensor weight = files::load_tensor(arguments.get("--weight"));
  const Tensor index = files::load_tensor(arguments.get("--index"));
  const CompressedView compressed{weight.byte_string("weight"), index.byte_string("index"),
                                  shape[0], shape[1] * files::item_size(dtype)};
  check_index(compressed);  // Before allocating for an n and k that may be wrong.

  files::OutputFile output(arguments.get("--output"));
  const auto [bytes, data] = files::Blob::allocate(compressed.n * compressed.k);
  decompress(compressed, {reinterpret_cast<std::int8_t*>(data), compressed.n, compressed.k},
             options);
  files::write_npy(output, {dtype, shape, bytes});
  output.commit();
  return Exit::success;
}

Exit list_kernels(const Arguments& /*arguments*/) {
  for (const std::string& name : available_kernels()) print(name + "\n");
  return Exit::success;
}

constexpr const char* kRunExamples = R"(Examples:
  linsparse run case -o output.npy
  linsparse run case -o output.npy --numerics ieee --scale-bits 19
  linsparse run --x x.bin:6x320 --weight m.safetensors:L.weight --index m.safetensors:L.index \
      --bias m.safetensors:L.quant_bias --deq-scale m.safetensors:L.deq_scale -o output.npy)";

constexpr const char* kCompressExamples = R"(Examples:
  linsparse compress dense.npy -o layer
  linsparse compress w8a8s.safetensors:L.weight -o layer
  linsparse compress dense.bin:192x320 -o layer --mode high)";

constexpr const char* kDecompressExamples = R"(Examples:
  linsparse decompress --weight weight.npy --index index.npy --n 192 --k 320 -o dense.npy
  linsparse decompress --weight weight.npy --index index.npy --info info.npy -o dense.npy)";

constexpr const char* kKernelsExamples = R"(Examples:
  linsparse kernels
  LINSPARSE_KERNELS=portable linsparse run case -o output.npy)";

}  // namespace

Commands core_commands() {
  const std::string tensor_help = std::string(kTensorHelp) + "\n\n";
  const char* const weight_help = "The compressed weight: int8 or uint8 [c]";
  const char* const index_help = "Its index, compressIdx: int8 or uint8";
  return {
      {"run", "Run the operator and write its float16 output", tensor_help + kRunExamples,
       Parameters{
           option("CASE_DIR", "", "Holds x.npy, weight.npy, index.npy, bias.npy and deq_scale.npy"),
           option("--x", "TENSOR", "int8 [m, k] or [b, m, k]"),
           option("--weight", "TENSOR", weight_help),
           option("--index", "TENSOR", index_help),
           option("--bias", "TENSOR", "int32 [n] or [1, n]"),
           option("--deq-scale", "TENSOR", "uint64, int64 or float32: [n], [1, n] or one for all"),
           option("--k", "K", "The columns of a raw x"),
           required("-o,--output", "FILE", "The .npy file to write"),
           flag("--strict", "Refuse shapes that the vendor's manual does not promise"),
       } + numerics_parameters() +
           speed_parameters(),
       run_operator},
      {"compress", "Compress a dense weight into the vendor's format",
       tensor_help + kCompressExamples,
       Parameters{
           positional("DENSE", "A tensor: int8 or float16 [n, k]"),
           required("-o,--output", "DIR", "Where to write weight.npy, index.npy and info.npy"),
           option("--mode", "MODE", "low (default for int8) or high (default for float16)"),
           option("--n", "N", "The rows of a raw weight"),
           option("--k", "K", "The columns of a raw weight"),
       } + speed_parameters(),
       compress_weight},
      {"decompress", "Turn a compressed weight into a dense one", tensor_help + kDecompressExamples,
       Parameters{
           required("--weight", "TENSOR", weight_help),
           required("--index", "TENSOR", index_help),
           option("--n", "N", "The dense weight's rows"),
           option("--k", "K", "The dense weight's columns"),
           option("--info", "TENSOR", "int64 [8, 8, k, n, 1], in place of --n and --k"),
           option("--dtype", "TYPE", "int8 (default), or float16 for a W16A16SC weight"),
           required("-o,--output", "FILE", "The .npy file to write"),
       } + speed_parameters(),
       decompress_weight},
      {"kernels",
       "List the kernel sets that this CPU can run, best first",
       kKernelsExamples,
       {},
       list_kernels},
  };
}

}  // namespace linsparse::cli
