#include "replay/manifest.h"

#include <strings.h>

#include <algorithm>

#include "io/system/folders.h"
#include "io/system/input.h"
#include "support/printable.h"
#include "support/scan.h"
#include "support/text.h"

namespace linsparse::files {
namespace {

constexpr Index kMaxManifestBytes = 10'000'000;
constexpr std::string_view kNeedsQuotes = ",\"\r\n";

bool reads_as_a_formula(std::string_view cell) { return cell.find_first_of("=+-@\t") == 0; }

/// Up to any of the separators that spreadsheets write, without quotes and spaces around it.
std::string first_cell(std::string_view line) {
  line.remove_prefix(std::min(line.find_first_not_of(" \"'"), line.size()));
  line = take_until(line, ",;\t|\"");
  return std::string(line.substr(0, line.find_last_not_of(" '") + 1));
}

}  // namespace

std::string manifest_line(const Case& inputs) {
  const std::string& case_name = inputs.name;
  if (case_name.empty() || case_name == "." || reads_as_a_formula(case_name) ||
      case_name != first_cell(case_name) || case_name.find_first_of("/\r\n") != std::string::npos) {
    fail(Status::invalid_param,
         "cases: expected a name that can be a folder and a plain CSV cell, such as m3_k70, found "
         "\"{}\"",
         excerpt(case_name));
  }
  std::string x_shape;
  for (const Index size : inputs.x_shape) x_shape += text("{}{}", x_shape.empty() ? "" : "x", size);
  std::string covers = (reads_as_a_formula(inputs.covers) ? "'" : "") + inputs.covers;
  std::replace_if(
      covers.begin(), covers.end(),
      [](char letter) { return kNeedsQuotes.find(letter) != std::string_view::npos; }, ' ');
  return text("{},{},{},{},{},{:d},linsparse,{}\n", case_name, x_shape, inputs.n, inputs.k,
              name(inputs.mode), inputs.encoder_exact, covers);
}

std::set<std::string> listed_cases(const Path& manifest, const std::set<std::string>& present) {
  if (!may_exist(manifest)) return {};
  const InputFile file(manifest);
  std::string_view rest = file.bytes().chars();
  if (file.bytes().size() > kMaxManifestBytes) {
    fail_at({manifest}, Status::invalid_file, "expected at most {} bytes, found {}",
            kMaxManifestBytes, rest.size());
  }
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (starts_with(rest, kByteOrderMark)) rest.remove_prefix(kByteOrderMark.size());

  std::set<std::string> names;
  bool is_past_header = false;
  while (!rest.empty()) {
    const std::string_view line = take_until(rest, "\r\n");
    // Older releases wrote names with semicolons and the like as they were.
    const std::string as_written(line.substr(0, line.find(',')));
    const std::string cell = present.count(as_written) != 0 ? as_written : first_cell(line);
    if (is_past_header && !cell.empty()) names.insert(cell);
    is_past_header |= strcasecmp(cell.c_str(), "name") == 0;
  }
  if (!is_past_header) {
    fail_at(
        {manifest}, Status::invalid_file,
        "expected UTF-8 text whose first column is headed \"name\"; save it that way, or delete "
        "it to check the folders that are there");
  }
  return names;
}

}  // namespace linsparse::files
