// compress, decompress and kernels.
#include <fmt/format.h>

#include <memory>
#include <optional>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/shared_options.h"
#include "linsparse/files/tensor_files.h"
#include "linsparse/files/weights.h"

namespace linsparse::cli {
namespace {

struct DenseSizes {
  std::optional<Index> n;
  std::optional<Index> k;

  void add_to(CLI::App& command, const std::string& whose) {
    command.add_option("--n", n, "The rows of " + whose)
        ->type_name("N")
        ->transform(whole_number(1));
    command.add_option("--k", k, "The columns of " + whose)
        ->type_name("K")
        ->transform(whole_number(1));
  }

  /// Throws if an option contradicts the shape that `tensor` gave.
  void check(const Shape& shape, const files::Tensor& tensor) const {
    const auto compare = [&](const char* option, std::optional<Index> size, Index found) {
      if (size.value_or(found) == found) return;
      throw Error(Status::invalid_tensor_dim,
                  fmt::format("{} is {}, but {} has {}", option, *size, tensor.source(), found));
    };
    compare("--n", n, shape[0]);
    compare("--k", k, shape[1]);
  }
};

void add_compress(CLI::App& root) {
  struct Arguments {
    std::string dense;
    std::string output;
    std::optional<Mode> mode;
    DenseSizes sizes;
    Options options;
  };
  const auto given = std::make_shared<Arguments>();
  CLI::App& command =
      *root.add_subcommand("compress", "Compress a dense weight into the vendor's format");
  command.footer(kTensorHelp + R"(Examples:
  linsparse compress dense.npy -o layer
  linsparse compress w8a8s.safetensors:L.weight -o layer
  linsparse compress dense.bin:192x320 -o layer --mode high)");
  command.add_option("DENSE", given->dense, "A tensor: int8 or float16 [n, k]")
      ->type_name("")
      ->required();
  command
      .add_option("-o,--output", given->output, "Where to write weight.npy, index.npy and info.npy")
      ->type_name("DIR")
      ->required();
  command
      .add_option("--mode", CLI::callback_t(),
                  "low (default for int8) or high (default for float16)")
      ->type_name("MODE")
      ->each([given](const std::string& word) { given->mode = parse_mode(word); });
  given->sizes.add_to(command, "a raw weight");
  add_speed_options(command, given->options);

  command.callback([given] {
    const auto [n, k] = given->sizes;
    files::RawLayout raw{files::Dtype::int8, std::nullopt};
    if (n || k) raw.shape = {n.value_or(files::kDerived), k.value_or(files::kDerived)};
    const files::Tensor dense = load_tensor(given->dense, raw);
    if (dense.rank() == 2) given->sizes.check(dense.shape(), dense);
    compress_to_folder(dense, given->output, given->mode, given->options);
  });
}

Shape dense_shape(const DenseSizes& sizes, const std::string& info_argument, files::Dtype dtype) {
  if (info_argument.empty()) {
    if (sizes.n && sizes.k) return {*sizes.n, *sizes.k};
    throw CLI::ValidationError("expected --n and --k, or --info: the format records neither");
  }
  const files::Tensor info = files::load_tensor(info_argument, {files::Dtype::int64});
  Shape shape = read_info(info, dtype);
  sizes.check(shape, info);
  return shape;
}

void add_decompress(CLI::App& root) {
  struct Arguments {
    std::string weight;
    std::string index;
    DenseSizes sizes;
    std::string info;
    std::string dtype;
    std::string output;
    Options options;
  };
  const auto given = std::make_shared<Arguments>();
  CLI::App& command =
      *root.add_subcommand("decompress", "Turn a compressed weight into a dense one");
  command.footer(kTensorHelp + R"(Examples:
  linsparse decompress --weight weight.npy --index index.npy --n 192 --k 320 -o dense.npy
  linsparse decompress --weight weight.npy --index index.npy --info info.npy -o dense.npy)");
  command.add_option("--weight", given->weight, "The compressed weight: int8 or uint8 [c]")
      ->type_name("TENSOR")
      ->required();
  command.add_option("--index", given->index, "Its index, compressIdx: int8 or uint8")
      ->type_name("TENSOR")
      ->required();
  given->sizes.add_to(command, "the dense weight");
  command.add_option("--info", given->info, "int64 [8, 8, k, n, 1], in place of --n and --k")
      ->type_name("TENSOR")
      ->check(not_empty());
  command.add_option("--dtype", given->dtype, "int8 (default), or float16 for a W16A16SC weight")
      ->type_name("TYPE")
      ->check([](const std::string& word) {
        return word == "int8" || word == "float16"
                   ? ""
                   : "expected int8 or float16, found \"" + word + "\"";
      });
  command.add_option("-o,--output", given->output, "The .npy file to write")
      ->type_name("FILE")
      ->required();
  add_speed_options(command, given->options);

  command.callback([given] {
    const auto dtype = given->dtype == "float16" ? files::Dtype::float16 : files::Dtype::int8;
    const Shape shape = dense_shape(given->sizes, given->info, dtype);
    const files::Tensor weight = files::load_tensor(given->weight);
    const files::Tensor index = files::load_tensor(given->index);
    save_npy(given->output, decompress_tensor(weight, index, dtype, shape, given->options));
  });
}

}  // namespace

void add_codec_commands(CLI::App& root) {
  add_compress(root);
  add_decompress(root);
  root.add_subcommand("kernels", "List the kernel sets that this CPU can run, best first")
      ->footer(R"(Examples:
  linsparse kernels
  LINSPARSE_KERNELS=portable linsparse run case -o output.npy)")
      ->callback([] {
        for (const std::string& name : available_kernels()) print(name + "\n");
      });
}

}  // namespace linsparse::cli
