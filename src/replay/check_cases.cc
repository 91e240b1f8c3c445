#include <algorithm>
#include <set>

#include "io/formats/npy.h"
#include "io/system/folders.h"
#include "io/system/input.h"
#include "linsparse/files/case_folders.h"
#include "linsparse/printable.h"
#include "replay/cases.h"
#include "replay/examine.h"
#include "support/scan.h"
#include "support/text.h"

namespace linsparse::files {
namespace {

constexpr Index kMaxManifestBytes = 10'000'000;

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

/// The manifest's first column, which shows when a whole case has gone missing.
std::set<std::string> listed_names(const Path& path) {
  if (!may_exist(path)) return {};
  const InputFile file(path);
  std::string_view rest = file.bytes().chars();
  if (file.bytes().size() > kMaxManifestBytes) {
    fail_at({path}, Status::invalid_file, "expected at most {} bytes, found {}", kMaxManifestBytes,
            rest.size());
  }
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (starts_with(rest, kByteOrderMark)) rest.remove_prefix(kByteOrderMark.size());
  const auto next_name = [&] {
    std::string_view row = take_until(rest, "\r\n");
    return take_until(row, ",");
  };
  if (const std::string_view title = next_name(); title != "name") {
    fail_at({path}, Status::invalid_file,
            "expected UTF-8 text with commas and no quotes, whose first column is \"name\", found "
            "\"{}\"; "
            "restore the file, or delete it to check the folders that are there",
            excerpt(title));
  }
  std::set<std::string> names;
  while (!rest.empty()) {
    const std::string_view name = next_name();
    if (name.find_first_not_of(" \t") != std::string_view::npos) names.emplace(name);
  }
  return names;
}

Tensor read_actual(const Path& folder, const Shape& shape) {
  const Path npy = folder / "actual.npy";
  const Path raw = folder / "actual.bin";
  if (may_exist(npy) == may_exist(raw)) {
    fail(Status::invalid_file, may_exist(npy)
                                   ? "both actual.npy and actual.bin are there: remove the older"
                                   : "actual.npy is missing");
  }
  if (may_exist(raw)) return {Dtype::float16, shape, InputFile(raw).bytes(), raw};
  Tensor actual = read_npy(npy);
  check_output(actual, shape);
  return actual;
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
  result.outcome = Outcome::error;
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
  std::set<std::string> all = listed_names(folder / kManifest);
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
