#include <set>

#include "io/arguments.h"
#include "io/formats/npy.h"
#include "io/system/folders.h"
#include "linsparse/files/case_folders.h"
#include "replay/cases.h"
#include "replay/examine.h"
#include "replay/manifest.h"
#include "support/text.h"

namespace linsparse::files {
namespace {

bool is_case(const Path& folder) {
  return may_exist(folder / "x.npy") || may_exist(folder / "weight.npy");
}

std::set<std::string> case_subfolders(const Path& folder) {
  std::set<std::string> names;
  for (const auto& entry : read_folder(folder)) {
    if (is_case(entry.path())) names.insert(entry.path().filename());
  }
  return names;
}

Tensor read_actual(const Path& folder, const Shape& shape) {
  const Path npy = folder / "actual.npy";
  const Path raw = folder / "actual.bin";
  if (may_exist(npy) && may_exist(raw)) {
    fail(Status::invalid_file, "both actual.npy and actual.bin are there: remove the older");
  }
  if (!may_exist(npy) && !may_exist(raw)) fail(Status::invalid_file, "actual.npy is missing");
  return may_exist(raw) ? load_output(raw, Dtype::float16, shape) : read_npy(npy);
}

Operands load_compressed_or_dense(const Path& folder) {
  const auto has = [&](const char* file) { return may_exist(folder / file); };
  if (has("weight.npy") || has("index.npy") || !has("dense.npy")) return load_case(folder);
  return {read_npy(folder / "x.npy"),
          read_npy(folder / "dense.npy"),
          read_npy(folder / "bias.npy"),
          read_npy(folder / "deq_scale.npy"),
          {},
          /*is_dense=*/true};
}

void check_case(const Path& folder, const Tolerance& tolerance, const Options& options,
                Result& result) {
  const Operands call = load_compressed_or_dense(folder);
  const Shape shape = call.output_shape();
  // Whatever is wrong with this one file is the backend's failure, and not bad input.
  result.outcome = Outcome::failed;
  const Tensor actual = read_actual(folder, shape);
  judge(call, actual, tolerance, options, result);
}

}  // namespace

bool holds_cases(const Path& folder) {
  return !case_subfolders(folder).empty() || is_case(folder) || may_exist(folder / kManifest);
}

Results check_cases(const Path& folder, const Tolerance& tolerance, const Options& options) {
  const std::set<std::string> present = case_subfolders(folder);
  if (present.empty() && is_case(folder)) {
    return examine_all("case", {folder}, tolerance, options,
                       [&](Index, const Options& inner, Result& result) {
                         check_case(folder, tolerance, inner, result);
                       });
  }
  std::set<std::string> all = listed_cases(folder / kManifest, present);
  all.insert(present.begin(), present.end());
  if (all.empty()) {
    fail_at({folder}, Status::invalid_file,
            "expected case folders, each with an x.npy, found none");
  }
  const std::vector<std::string> names(all.begin(), all.end());
  return examine_all(
      "case", names, tolerance, options, [&](Index i, const Options& inner, Result& result) {
        // Only names that the folder itself gave become paths.
        if (present.count(names[i]) == 0) {
          result.outcome = Outcome::failed;
          fail(Status::invalid_file,
               "{} lists this case, but its folder is missing or has no x.npy", kManifest);
        }
        check_case(folder / names[i], tolerance, inner, result);
      });
}

}  // namespace linsparse::files
