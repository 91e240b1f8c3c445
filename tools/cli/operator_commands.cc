// run and quantize.
#include <memory>
#include <optional>

#include "cli/commands.h"
#include "cli/operand_options.h"
#include "cli/shared_options.h"
#include "io/arguments.h"
#include "io/blame.h"
#include "linsparse/files/operands.h"
#include "linsparse/files/tensor_files.h"

namespace linsparse::cli {
namespace {

files::Tensor number_or_tensor(const std::string& argument, files::Dtype raw_type) {
  const std::optional<double> number = files::read_number(argument);
  return number ? files::Tensor::adopt(std::vector{*number})
                : files::load_tensor(argument, {raw_type});
}

struct InputOptions {
  std::string scale;
  std::string offset = "0";
  Runtime runtime = Runtime::vllm;

  /// Returns --input-scale.
  CLI::Option* add_to(CLI::App& command) {
    CLI::Option* const scale_option =
        command
            .add_option("--input-scale", scale,
                        "For float16 x: a number, or a float tensor [1] or [k]")
            ->type_name("SCALE")
            ->check(not_empty());
    command.add_option("--input-offset", offset, "A whole number (default 0), or a tensor of them")
        ->type_name("OFFSET")
        ->check(not_empty())
        ->needs(scale_option);
    command
        .add_option("--runtime", CLI::callback_t(),
                    "Round x as this runtime does: vllm (default) or mindie")
        ->type_name("NAME")
        ->each([this](const std::string& word) { runtime = parse_runtime(word); })
        ->needs(scale_option);
    return scale_option;
  }

  /// Calls `use(quantization)`, with none if there is no scale. Only `use` knows k, so errors about
  /// the length of the scale or the offset get their file here.
  template <class Use>
  void apply(const Use& use) const {
    if (scale.empty()) return use(std::nullopt);
    const files::Tensor scales = number_or_tensor(scale, files::Dtype::float16);
    const files::Tensor offsets = number_or_tensor(offset, files::Dtype::int8);
    files::blaming({{"input_scale", scales}, {"input_offset", offsets}},
                   [&] { use(read_quantization(scales, offsets, runtime)); });
  }
};

void add_run(CLI::App& root) {
  struct Arguments {
    std::string folder;
    files::OperandFiles files;
    InputOptions input;
    std::string output;
    Options options;
  };
  const auto given = std::make_shared<Arguments>();
  CLI::App& command = *root.add_subcommand("run", "Run the operator and write its float16 output");
  command.footer(kTensorHelp + R"(Examples:
  linsparse run case -o output.npy
  linsparse run case -o output.npy --numerics ieee --scale-bits 19
  linsparse run --x x.bin:6x320 --weight m.safetensors:L.weight --index m.safetensors:L.index \
      --bias m.safetensors:L.quant_bias --deq-scale m.safetensors:L.deq_scale -o output.npy
  linsparse run --x floats.npy --input-scale 0.05 --input-offset -3 --dense dense.npy \
      --bias bias.npy --deq-scale deq_scale.npy -o output.npy)");

  command
      .add_option("CASE_DIR", given->folder,
                  "Holds x.npy, weight.npy, index.npy, bias.npy and deq_scale.npy")
      ->type_name("")
      ->check(not_empty());
  add_operand_options(command, given->files);
  given->input.add_to(command);
  command.add_option("-o,--output", given->output, "The .npy file to write")
      ->type_name("FILE")
      ->required();
  command.add_flag("--strict", given->options.strict,
                   "Refuse shapes that the vendor's manual does not promise");
  add_numerics_options(command, given->options.numerics);
  add_speed_options(command, given->options);

  command.callback([given, &command] {
    if (given->folder.empty() && given->files.x.empty()) {
      throw CLI::ValidationError(
          "expected a case folder, or --x, --weight, --index, --bias and --deq-scale");
    }
    if (given->folder.empty()) {
      require_operands(command);
    } else {
      exclude(command, "a case folder", kOperandOptions);
    }
    given->input.apply([&](const std::optional<Quantization>& input) {
      given->files.input = input;
      files::Operands operands =
          given->folder.empty() ? load_operands(given->files) : files::load_case(given->folder);
      operands.input = input;
      save_npy(given->output, operands.run(given->options));
    });
  });
}

void add_quantize(CLI::App& root) {
  struct Arguments {
    std::string x;
    InputOptions input;
    std::string output;
    Options options;
  };
  const auto given = std::make_shared<Arguments>();
  CLI::App& command =
      *root.add_subcommand("quantize", "Turn float16 activations into int8, as a runtime does");
  command.footer(kTensorHelp + R"(Examples:
  linsparse quantize floats.npy --input-scale 0.05 --input-offset -3 -o quantized.npy
  linsparse quantize floats.npy --input-scale m.safetensors:L.input_scale \
      --input-offset m.safetensors:L.input_offset --runtime mindie -o quantized.npy)");
  command.add_option("X,--x", given->x, "float16, of any shape that ends in k")
      ->type_name("TENSOR")
      ->required();
  given->input.add_to(command)->required();
  command.add_option("-o,--output", given->output, "The .npy file to write")
      ->type_name("FILE")
      ->required();
  add_speed_options(command, given->options);

  command.callback([given] {
    const files::Tensor x = files::load_tensor(given->x, {files::Dtype::float16});
    given->input.apply([&](const std::optional<Quantization>& input) {
      if (input) save_npy(given->output, quantize_tensor(x, *input, given->options));
    });
  });
}

}  // namespace

void add_operator_commands(CLI::App& root) {
  add_run(root);
  add_quantize(root);
}

}  // namespace linsparse::cli
