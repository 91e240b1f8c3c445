#include <set>

#include "io/npy.h"
#include "io/output.h"
#include "replay/case_folders.h"
#include "support/text.h"

namespace linsparse::files {
namespace {

constexpr std::string_view kProbeSource =
#include "run_on_npu.inc"
    ;

std::string manifest_line(const Case& inputs) {
  std::string x_shape;
  for (const Index size : inputs.x_shape) x_shape += text("{}{}", x_shape.empty() ? "" : "x", size);
  return text("{},{},{},{},{},{:d},linsparse,{}\n", inputs.name, x_shape, inputs.n, inputs.k,
              name(inputs.mode), inputs.encoder_exact, inputs.covers);
}

void write_case(OutputDirectory& output, const Case& inputs, bool raw) {
  const auto write = [&](const std::string& stem, const auto* values, const Shape& shape) {
    const Tensor tensor = Tensor::borrow(values, shape);
    write_npy(output.file(Path(inputs.name) / (stem + ".npy")), tensor);
    if (raw) write_file(output.file(Path(inputs.name) / (stem + ".bin")), tensor.bytes());
  };
  write("x", inputs.x.data(), inputs.x_shape);
  write("weight", inputs.weight.data(), {static_cast<Index>(inputs.weight.size())});
  write("index", inputs.index.data(), {static_cast<Index>(inputs.index.size())});
  write("bias", inputs.bias.data(), {inputs.n});
  write("deq_scale", inputs.deq_scale.data(), {inputs.n});
  write("dense", inputs.dense.data(), {inputs.n, inputs.k});
  const Shape shape = output_shape(inputs.x_shape, inputs.n);
  write("output", inputs.expected({Model::documented}).data(), shape);
  write("output_ieee", inputs.expected({Model::ieee}).data(), shape);
}

void write_suite(OutputDirectory& output, const std::vector<Case>& cases, bool raw) {
  std::string manifest = "name,x_shape,n,k,mode,encoder_exact,origin,covers\n";
  std::set<std::string_view> names;
  for (const Case& inputs : cases) {
    if (!names.insert(inputs.name).second) {
      fail(Status::invalid_param, "cases: expected different names, found {} twice", inputs.name);
    }
    write_case(output, inputs, raw);
    manifest += manifest_line(inputs);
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
