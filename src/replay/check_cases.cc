#include <strings.h>

#include <algorithm>
#include <set>

#include "io/input.h"
#include "io/npy.h"
#include "replay/case_folders.h"
#include "replay/listing.h"
#include "support/text.h"

namespace linsparse::files {
namespace {

constexpr Index kMaxManifestBytes = 10'000'000;

bool is_case(const Path& folder) {
  return may_exist(folder / "x.npy") || may_exist(folder / "weight.npy");
}

std::set<std::string> case_subfolders(const Path& folder) {
  std::set<std::string> names;
  for (const auto& entry : list_folder(folder)) {
    if (is_case(entry.path())) names.insert(entry.path().filename());
  }
  return names;
}

using Row = std::vector<std::string>;

/// Takes one row off a table, which a spreadsheet may have saved with semicolons or tabs.
Row take_row(std::string_view& rest, char separator) {
  Row row(1);
  bool is_quoted = false;
  while (!rest.empty()) {
    const char next = rest.front();
    rest.remove_prefix(1);
    if (next == '"') {
      is_quoted = !is_quoted;
    } else if (!is_quoted && (next == '\r' || next == '\n')) {
      break;
    } else if (!is_quoted && next == separator) {
      row.emplace_back();
    } else if (next != ' ' || !row.back().empty()) {
      row.back() += next;
    }
  }
  for (std::string& field : row) field.erase(field.find_last_not_of(' ') + 1);
  return row;
}

/// The manifest's names, which show when a whole case has gone missing.
std::set<std::string> listed_names(const Path& path) {
  if (!may_exist(path)) return {};
  const InputFile file(path);
  std::string_view rest = file.bytes().chars();
  if (file.bytes().size() > kMaxManifestBytes) {
    fail(Status::invalid_file, "{}: expected at most {} bytes, found {}", file.name(),
         kMaxManifestBytes, rest.size());
  }
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (rest.substr(0, kByteOrderMark.size()) == kByteOrderMark)
    rest.remove_prefix(kByteOrderMark.size());

  rest.remove_prefix(std::min(rest.find_first_not_of("\r\n"), rest.size()));
  const std::size_t first_separator = rest.find_first_of(",;\t");
  const char separator = first_separator == std::string_view::npos ? ',' : rest[first_separator];

  const Row header = take_row(rest, separator);
  const std::size_t column = std::find_if(header.begin(), header.end(),
                                          [](const std::string& title) {
                                            return strcasecmp(title.c_str(), "name") == 0;
                                          }) -
                             header.begin();
  if (column == header.size()) {
    fail(Status::invalid_file,
         "{}: expected UTF-8 text whose first row has a \"name\" column, found \"{}\"", file.name(),
         excerpt(header.front()));
  }
  std::set<std::string> names;
  while (!rest.empty()) {
    const Row row = take_row(rest, separator);
    if (column < row.size() && !row[column].empty()) names.insert(row[column]);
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
  if (may_exist(raw)) return {Dtype::float16, shape, InputFile(raw).bytes(), shown(raw)};
  Tensor actual = read_npy(npy);
  check_output(actual, shape);
  return actual;
}

void check_case(const Path& folder, const Tolerance& tolerance, const Options& options,
                Result& result) {
  const Operands operands = load_case(folder);
  const Shape shape = operands.output_shape();
  // Whatever is wrong with this one file is the backend's failure, and not bad input.
  result.outcome = Outcome::failed;
  const Tensor actual = read_actual(folder, shape);
  result.outcome = Outcome::error;
  judge(operands, actual, tolerance, options, result);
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
    fail(Status::invalid_file, "{}: expected case folders, each with an x.npy, found none",
         shown(folder));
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
