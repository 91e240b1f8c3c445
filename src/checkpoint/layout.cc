#include "checkpoint/layout.h"

#include <algorithm>
#include <charconv>

#include "checkpoint/strings.h"
#include "linsparse/printable.h"
#include "support/names.h"

namespace linsparse::files::checkpoint {
namespace {

namespace fs = std::filesystem;

constexpr Names<Layout, 5> kLayouts{
    "layout", {"huggingface", "modelslim", "mindie", "vllm-ascend", "vllm-mindspore"}};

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
      numbers.push_back(number);
      length = end - name.data();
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
struct Entry {
  std::string name;
  Layout layout;
  int rank = 0;
  int named_tp = 0;
};

std::optional<Entry> recognise(const Path& folder, const std::string& name) {
  if (const auto numbers = match(name, "model-rank-#-part-#.safetensors"); !numbers.empty()) {
    return Entry{name, Layout::vllm_ascend, numbers[0]};
  }
  if (const auto numbers = match(name, "part#-of-#"); !numbers.empty() && numbers[1] > 0) {
    return Entry{name, Layout::mindie, numbers[0], numbers[1]};
  }
  if (const auto numbers = match(name, "rank_#"); !numbers.empty() && is_folder(folder / name)) {
    return Entry{name, Layout::vllm_mindspore, numbers[0]};
  }
  if (is_weight_name(name)) return Entry{name, Layout::huggingface};
  return {};
}

bool has_dat_files(const Path& folder) {
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
    if (entry->path().extension() == ".dat") return true;
  }
  return false;
}

[[noreturn]] void fail_no_weights(const Path& folder, const std::vector<std::string>& names) {
  std::string found = "none";
  for (const std::string& name : names) {
    if (name == "snapshots") {
      found = "a Hugging Face cache; give one of the folders in its snapshots/";
    } else if (starts_with(name, "pytorch_model")) {
      found = "only pickled PyTorch weights; save them as safetensors";
    } else if (has_dat_files(folder / name)) {
      found = "the raw .dat files of msModelSlim's older export; `linsparse decompress` reads each";
    }
  }
  fail(Status::invalid_file,
       "{}: expected *.safetensors files, or part*-of-* or rank_* folders, found {}",
       printable(folder.string()), found);
}

void add_rank_folder(const Path& folder, const std::string& name, RankFiles& rank, Faults& faults) {
  rank.folder = name + "/";
  try {
    for (const std::string& file : list_folder(folder / name)) {
      if (is_weight_name(file)) rank.weights.push_back(rank.folder + file);
    }
    if (rank.weights.empty()) faults.add({name, "", "expected *.safetensors files, found none"});
  } catch (const Error& error) {
    faults.add({name, "", error.what()});
  }
}

}  // namespace

std::string_view name(Layout layout) { return kLayouts.of(layout); }

Listing find_weights(const Path& folder, Faults& faults) {
  const std::vector<std::string> names = list_folder(folder);
  std::vector<Entry> entries;
  for (const std::string& name : names) {
    if (const auto entry = recognise(folder, name)) entries.push_back(*entry);
  }
  if (entries.empty()) fail_no_weights(folder, names);

  // A sharded layout outranks loose files, which are then the strays.
  const Entry& model = *std::max_element(entries.begin(), entries.end(),
                                         [](auto& a, auto& b) { return a.layout < b.layout; });
  Listing listing{model.layout, {}, model.named_tp};
  for (const Entry& entry : entries) {
    if (entry.rank >= kMaxRanks || entry.named_tp > kMaxRanks) {
      fail(Status::invalid_file, "{}: expected at most {} ranks",
           printable((folder / entry.name).string()), kMaxRanks);
    }
    if (entry.layout != model.layout || entry.named_tp != model.named_tp) {
      faults.add({entry.name, "", text("belongs to another checkpoint than {}", model.name)});
    } else if (entry.layout == Layout::mindie || entry.layout == Layout::vllm_mindspore) {
      add_rank_folder(folder, entry.name, listing.ranks[entry.rank], faults);
    } else {
      listing.ranks[entry.rank].weights.push_back(entry.name);
    }
  }
  return listing;
}

std::string rank_location(Layout layout, int rank, int tp) {
  if (layout == Layout::mindie) return text("part{}-of-{}", rank, tp);
  if (layout == Layout::vllm_mindspore) return text("rank_{}", rank);
  return text("model-rank-{}-part-0.safetensors", rank);
}

bool is_description_name(std::string_view file_name) {
  return starts_with(file_name, "quant_model_description") && ends_with(file_name, ".json");
}

std::vector<std::string> list_folder(const Path& folder) {
  const std::string shown = printable(folder.string());
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
    if (static_cast<Index>(names.size()) == kMaxFiles) {
      fail(Status::invalid_file, "{}: expected at most {} files", shown, kMaxFiles);
    }
    names.push_back(entry->path().filename().string());
  }
  if (error) fail_system(shown, "list the folder", error.value());
  std::sort(names.begin(), names.end());
  return names;
}

bool is_folder(const Path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

}  // namespace linsparse::files::checkpoint
