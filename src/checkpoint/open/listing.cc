#include "checkpoint/open/listing.h"

#include <algorithm>
#include <charconv>

#include "checkpoint/schema/layouts.h"
#include "io/system/folders.h"
#include "support/printable.h"
#include "support/scan.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {
namespace {

/// The numbers that `name` has where `pattern` has '#', or none if it does not match.
std::vector<int> match(std::string_view name, std::string_view pattern) {
  std::vector<int> numbers;
  for (const char wanted : pattern) {
    if (name.empty()) return {};
    std::size_t length = 1;
    if (wanted == '#') {
      int number = 0;
      const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), number);
      if (error != std::errc() || name.front() == '-') return {};
      length = end - name.data();
      if (length > 1 && name.front() == '0') return {};  // No runtime would look for that name.
      numbers.push_back(number);
    } else if (name.front() != wanted) {
      return {};
    }
    name.remove_prefix(length);
  }
  return name.empty() ? numbers : std::vector<int>();
}

/// Runtimes skip hidden files too, such as the `._*` that macOS leaves.
bool is_weight_name(std::string_view name) {
  return ends_with(name, ".safetensors") && !starts_with(name, ".");
}

/// An entry of the checkpoint's folder that holds weights.
struct Holder {
  std::string name;
  Layout layout;
  int rank = 0;
  int named_tp = 0;
};

std::vector<Holder> holders_in(const Path& folder) {
  constexpr std::pair<Layout, const char*> kPatterns[] = {
      {Layout::mindie, "part#-of-#"},
      {Layout::vllm_ascend, "model-rank-#-part-#.safetensors"},
      {Layout::vllm_mindspore, "rank_#"}};
  std::vector<Holder> holders;
  for (const std::string& name : names_in(folder)) {
    const std::size_t before = holders.size();
    for (const auto& [layout, pattern] : kPatterns) {
      const std::vector<int> numbers = match(name, pattern);
      if (numbers.empty() || (has_rank_folders(layout) && !is_folder(folder / name))) continue;
      if (layout == Layout::mindie && numbers[1] == 0) continue;
      holders.push_back({name, layout, numbers[0], layout == Layout::mindie ? numbers[1] : 0});
    }
    if (holders.size() == before && is_weight_name(name)) {
      holders.push_back({name, Layout::huggingface});
    }
  }
  return holders;
}

/// Official downloads nest their checkpoints, as in TP4/NAME-tp4.
std::vector<std::string> nested_checkpoints(const Path& root) {
  constexpr std::size_t kMostFolders = 1000;
  constexpr int kDeepest = 4;
  std::vector<std::string> found;
  std::vector<std::pair<Path, int>> queue{{root, 0}};
  for (std::size_t i = 0; i < queue.size(); ++i) {
    const auto [folder, depth] = queue[i];
    try {
      if (!holders_in(folder).empty()) {
        found.push_back(printable(folder.string()));
        continue;
      }
      for (const std::string& name : names_in(folder)) {
        if (depth == kDeepest || queue.size() == kMostFolders) break;
        if (name[0] != '.' && is_folder(folder / name)) {
          queue.emplace_back(folder / name, depth + 1);
        }
      }
    } catch (const Error&) {
      continue;  // This is only a hint, so a folder that cannot be listed is passed over.
    }
  }
  return found;
}

bool has_dat_files(const Path& folder) {
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; entry != end;
       entry.increment(error)) {
    if (entry->path().extension() == ".dat") return true;
  }
  return false;
}

[[noreturn]] void fail_no_weights(const Path& folder) {
  if (const std::vector<std::string> nested = nested_checkpoints(folder); !nested.empty()) {
    std::string list;
    for (const std::string& path : nested) list += (list.empty() ? "" : ", ") + path;
    fail_at({folder}, Status::invalid_file, "is no checkpoint, but holds {}: {}",
            nested.size() == 1 ? "this one" : "these", list);
  }
  std::string found = "none";
  for (const std::string& name : names_in(folder)) {
    if (name == "snapshots") {
      found = "a Hugging Face cache; give one of the folders in its snapshots/";
    } else if (starts_with(name, "pytorch_model")) {
      found = "only pickled PyTorch weights; save them as safetensors";
    } else if (has_dat_files(folder / name)) {
      found = "the raw .dat files of msModelSlim's older export, which decompress one at a time";
    }
  }
  fail_at({folder}, Status::invalid_file,
          "expected *.safetensors files, or part*-of-* or rank_* folders, found {}", found);
}

void add_rank_folder(const Path& folder, const std::string& name, RankFiles& rank,
                     Findings& findings) {
  rank.folder = name + "/";
  try {
    for (const std::string& file : names_in(folder / name)) {
      if (is_weight_name(file)) rank.weights.push_back(rank.folder + file);
    }
    if (rank.weights.empty()) {
      findings.damage(Code::missing_file, {name}, "expected *.safetensors files, found none");
    }
  } catch (const Error& error) {
    findings.damage(Code::missing_file, error.in(name));
  }
}

}  // namespace

Listing list_files(const Path& folder, Findings& findings) {
  const std::vector<Holder> holders = holders_in(folder);
  if (holders.empty()) fail_no_weights(folder);

  // A sharded layout outranks loose files.
  const Holder& model = *std::max_element(holders.begin(), holders.end(),
                                          [](auto& a, auto& b) { return a.layout < b.layout; });
  Listing listing{folder, names_in(folder), model.layout, {}, model.named_tp};
  for (const Holder& holder : holders) {
    if (!match(holder.name, "model-pp-#-tp-#-part-#.safetensors").empty()) {
      fail_at({folder / holder.name}, Status::invalid_file,
              "vLLM's pipeline-parallel checkpoints are unsupported");
    }
    if (holder.rank >= kMaxRanks || holder.named_tp > kMaxRanks) {
      fail_at({folder / holder.name}, Status::invalid_file, "expected at most {} ranks", kMaxRanks);
    }
    if (holder.layout != model.layout && holder.layout == Layout::huggingface) {
      listing.loose.push_back(holder.name);
    } else if (holder.layout != model.layout || holder.named_tp != model.named_tp) {
      findings.damage(Code::stray_file, {holder.name},
                      "belongs to another checkpoint than " + model.name);
    } else if (has_rank_folders(holder.layout)) {
      add_rank_folder(folder, holder.name, listing.ranks[holder.rank], findings);
    } else {
      listing.ranks[holder.rank].weights.push_back(holder.name);
    }
  }
  return listing;
}

bool is_weight_map_name(std::string_view name) {
  return ends_with(name, ".index.json") && !ends_with(name, ".bin.index.json") &&
         !starts_with(name, ".") && !starts_with(name, "adapter");
}

std::vector<std::string> names_in(const Path& folder) {
  std::vector<std::string> names;
  for (const auto& entry : read_folder(folder, kMaxFiles)) names.push_back(entry.path().filename());
  return names;
}

}  // namespace linsparse::files::checkpoint
