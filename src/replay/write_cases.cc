#include <set>

#include "io/system/output.h"
#include "linsparse/files/case_folders.h"
#include "linsparse/files/tensor_files.h"
#include "replay/cases.h"
#include "replay/manifest.h"
#include "support/text.h"
#include "testing/judge.h"
#include "testing/recipes.h"

namespace linsparse::files {
namespace {

constexpr std::string_view kProbeSource =
#include "run_on_npu.inc"
    ;

/// Fills in what a hand-made case may leave out. `expected_output` has accepted it.
void complete(Case& inputs) {
  if (inputs.x_shape.empty()) inputs.x_shape = {inputs.m, inputs.k};
  if (inputs.bias.empty()) inputs.bias.resize(inputs.n);
  inputs.deq_scale.resize(inputs.n, inputs.deq_scale.front());
  if (inputs.weight.empty()) testing::compress_weight(inputs);
  if (inputs.dense.empty()) {
    inputs.dense = testing::decode(inputs.compressed(), 0);
    const Compressed ours = compress(inputs.dense_view(), inputs.mode);
    inputs.encoder_exact = ours.weight == inputs.weight && ours.index == inputs.index;
  }
}

std::vector<Half> expected_output(const Case& inputs, Model model) {
  const Index n = detail::checked_cols("output", inputs.m, inputs.n);
  std::vector<Half> values(inputs.m * n);
  inputs.fill_expected({values.data(), inputs.m, n}, {model});
  return values;
}

/// Returns the case's line of the manifest.
std::string write_case(OutputDirectory& output, Case inputs, bool raw) {
  const std::vector<Half> documented = expected_output(inputs, Model::documented);
  complete(inputs);
  std::string line = manifest_line(inputs);  // It checks the name, which becomes a path.
  const Shape shape = output_shape(inputs.x_shape, inputs.n);
  const auto write = [&](const std::string& stem, const auto* values, const Shape& sizes) {
    const Tensor tensor = Tensor::borrow(values, sizes);
    save_npy(output.file(Path(inputs.name) / (stem + ".npy")), tensor);
    if (raw) write_file(output.file(Path(inputs.name) / (stem + ".bin")), tensor.bytes());
  };
  write("x", inputs.x.data(), inputs.x_shape);
  write("weight", inputs.weight.data(), {static_cast<Index>(inputs.weight.size())});
  write("index", inputs.index.data(), {static_cast<Index>(inputs.index.size())});
  write("bias", inputs.bias.data(), {inputs.n});
  write("deq_scale", inputs.deq_scale.data(), {inputs.n});
  write("dense", inputs.dense.data(), {inputs.n, inputs.k});
  write("output", documented.data(), shape);
  write("output_ieee", expected_output(inputs, Model::ieee).data(), shape);
  return line;
}

void write_suite(OutputDirectory& output, const std::vector<Case>& cases, bool raw) {
  std::string manifest(kManifestHeader);
  std::set<std::string_view> names;
  for (const Case& inputs : cases) {
    if (!names.insert(inputs.name).second) {
      fail(Status::invalid_param, "cases: expected different names, found {} twice", inputs.name);
    }
    manifest += write_case(output, inputs, raw);
  }
  write_file(output.file(kManifest), std::string_view(manifest));
}

}  // namespace

std::vector<Case> make_cases(const std::vector<std::string>& names, std::uint64_t seed) {
  std::vector<Case> cases;
  cases.reserve(names.size());
  for (const std::string& case_name : names) cases.push_back(make_case(case_name, seed));
  return cases;
}

void write_cases(const Path& folder, const std::vector<Case>& cases, bool raw) {
  OutputDirectory output(folder);
  write_suite(output, cases, raw);
  output.commit();
}

void write_probe(const Path& folder) {
  OutputDirectory output(folder);
  write_suite(output, make_cases(probe_names(), kDefaultSeed), /*raw=*/false);
  write_file(output.file(kProbeScript), kProbeSource);
  output.commit();
}

}  // namespace linsparse::files
