#include "checkpoint/verify/side_files.h"

#include <fnmatch.h>

#include "io/system/folders.h"
#include "io/system/input.h"
#include "support/printable.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {
namespace {

bool matches_any(const std::string& name, std::initializer_list<const char*> patterns) {
  return std::any_of(patterns.begin(), patterns.end(),
                     [&](const char* pattern) { return fnmatch(pattern, name.c_str(), 0) == 0; });
}

bool holds_vocabulary(const std::string& name) {
  return matches_any(name, {"tokenizer.json", "vocab.*", "merges.txt", "*.model", "*.tiktoken"});
}

bool decides_answers(const std::string& name) {
  return holds_vocabulary(name) ||
         matches_any(name, {"tokeniz*", "special_tokens_map.json", "added_tokens.json",
                            "*chat_template*", "generation_config.json", "*processor_config.json"});
}

/// All at the top but the model's own files and the download's, and the further chat templates.
std::set<std::string> side_files(const Folder& folder) {
  const std::string templates = "additional_chat_templates";
  std::set<std::string> names;
  for (const std::string& name : folder.entries) {
    if (!is_description_name(name) && !is_weight_map_name(name)) names.insert(name);
  }
  for (const char* name : {kConfigName, ".git", ".cache"}) names.erase(name);
  for (const Rank& rank : folder.ranks) {
    names.erase(*Path(rank.location).begin());
    for (const auto& [file, metadata] : rank.files) names.erase(file);
  }
  if (is_folder(folder.path / templates)) {
    names.erase(templates);
    for (const std::string& name : names_in(folder.path / templates)) {
      names.insert(Path(templates) / name);
    }
  }
  return names;
}

/// Python reads text with either line ending alike.
std::string with_unix_line_ends(std::string_view text) {
  std::string lines;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text.substr(i, 2) != "\r\n") lines += text[i];
  }
  return lines;
}

/// None if the files say the same; else where they first differ, if that can be told.
std::optional<std::string> difference(const Path& path, const Path& other_path) {
  const Blob ours = InputFile::verbatim(path);
  const Blob theirs = InputFile::verbatim(other_path);
  if (ours.chars() == theirs.chars()) return {};
  if (path.extension() == ".json") {
    const std::vector<JsonDifference> found = differences(
        Json::parse(ours.chars(), path), Json::parse(theirs.chars(), other_path),
        {"transformers_version", "_from_model_config", "name_or_path", "_name_or_path"}, 1);
    return found.empty() ? std::nullopt : std::optional(", first at " + excerpt(found[0].path));
  }
  const bool is_text = matches_any(path.filename(), {"*.txt", "*.jinja", "*.py", "*.tiktoken"});
  if (is_text && with_unix_line_ends(ours.chars()) == with_unix_line_ends(theirs.chars()))
    return {};
  return "";
}

}  // namespace

bool has_tokenizer(const Folder& folder) {
  return std::any_of(folder.entries.begin(), folder.entries.end(), holds_vocabulary);
}

void check_side_files(const Folder& folder, Findings& findings) {
  constexpr std::uintmax_t kLongestPointer = 1024;
  for (const std::string& name : folder.entries) {
    const Path path = folder.path / name;
    std::error_code error_of_size;
    const bool is_long = std::filesystem::file_size(path, error_of_size) > kLongestPointer;
    if (!decides_answers(name) || path.extension() != ".json" || (is_long && !error_of_size))
      continue;
    try {
      Json::parse(InputFile(path).bytes().chars(), path);
    } catch (const Error& error) {
      findings.add(Severity::unusable, Code::unreadable_file, {name}, error.cause());
    }
  }
}

void compare_side_files(const Folder& folder, const Folder& other, Findings& findings,
                        Findings& other_findings) {
  const std::set<std::string> theirs = side_files(other);
  for (const std::string& name : side_files(folder)) {
    if (theirs.count(name) == 0 || !decides_answers(name) || is_folder(folder.path / name))
      continue;
    try {
      const std::optional<std::string> where = difference(folder.path / name, other.path / name);
      if (!where) continue;
      findings.damage(Code::file_differs, {name},
                      text("differs from {}'s{}", printable(other.path.string()), *where));
    } catch (const Error& error) {
      if (error.status() == Status::out_of_resources) throw;
      Findings& blamed = error.file() == other.path / name ? other_findings : findings;
      blamed.add(Severity::unusable, Code::unreadable_file, {name}, error.cause());
    }
  }
}

void check_lost_files(const Folder& folder, const Folder& other, Findings& findings) {
  const std::set<std::string> ours = side_files(folder);
  for (const std::string& name : side_files(other)) {
    if (ours.count(name) != 0) continue;
    // tokenizer.json holds the whole vocabulary, and MindIE's own conversion keeps no other form.
    const bool is_needed = name == "tokenizer_config.json" ||
                           (holds_vocabulary(name) && !folder.has_entry("tokenizer.json"));
    findings.add(is_needed ? Severity::damaged : Severity::note,
                 is_needed ? Code::lost_tokenizer : Code::lost_file, {name},
                 text("is missing, though {} has it", printable(other.path.string())));
  }
}

}  // namespace linsparse::files::checkpoint
