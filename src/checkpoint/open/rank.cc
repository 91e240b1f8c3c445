#include "checkpoint/open/rank.h"

#include <algorithm>
#include <set>

#include "checkpoint/schema/layouts.h"
#include "io/system/input.h"
#include "linsparse/interrupt.h"
#include "support/printable.h"
#include "support/scan.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {
namespace {

/// What a `*.safetensors.index.json` says. Its names are compared with those found, never opened.
struct WeightMap {
  std::string file;
  std::vector<std::pair<TensorName, std::string>> entries = {};  ///< A tensor, and its file.
};

bool is_adapter(const Path& file) { return starts_with(file.filename().string(), "adapter"); }

/// Whether the file has a tensor that the rank has too, or that its description knows.
bool shares_names(const Safetensors& contents, const Rank& rank) {
  return std::any_of(contents.entries().begin(), contents.entries().end(), [&](const auto& entry) {
    const TensorName name = TensorName::parse(entry.first);
    return rank.find(name) != nullptr || rank.label(name) != QuantType::unlabelled ||
           rank.label(name.with(Role::weight)) != QuantType::unlabelled;
  });
}

class Reader {
 public:
  Reader(const Listing& listing, Findings& findings) : listing_(listing), findings_(findings) {}

  /// Null if it cannot be read.
  Json read_json(const std::string& file) {
    Json json;
    try_reading(
        file, [&](const Path& path) { json = Json::parse(InputFile(path).bytes().chars(), path); });
    return json;
  }

  /// Null if it cannot be read, or is no object.
  Json read_object(const std::string& file) {
    const std::size_t faults_before = findings_.all().size();
    Json json = read_json(file);
    if (json.is_object()) return json;
    if (findings_.all().size() == faults_before) {
      findings_.damage(Code::unreadable_file, {file}, "expected a JSON object");
    }
    return {};
  }

  /// A rank that has nothing but the description in `subfolder`.
  Rank read_description(const std::string& subfolder) {
    Rank rank;
    std::vector<std::string> files = files_in(subfolder, is_description_name);
    if (files.empty()) return rank;
    const auto current = std::find(files.begin(), files.end(), subfolder + kDescriptionName);
    if (current != files.end()) {
      std::iter_swap(current, files.begin());
    } else if (files.size() > 1 && listing_.layout != Layout::mindie) {
      findings_.damage(Code::stray_file, {files[1]}, "is a second description, beside " + files[0]);
    }
    rank.description_file = files[0];
    rank.unused_descriptions = {files.begin() + 1, files.end()};
    if (const Json json = read_object(files[0])) {
      rank.description = rank.whole_description = std::make_shared<Description>(json);
    }
    return rank;
  }

  void read_weights(const RankFiles& files, Rank& rank) {
    rank.all_read = !files.weights.empty();
    rank.location = rank.all_read ? files.weights.front() : files.folder;
    // vLLM's ranks share a folder, and their files' names alone say which rank each belongs to.
    const bool owns_folder = listing_.layout != Layout::vllm_ascend;
    const auto maps =
        owns_folder && rank.all_read ? read_weight_maps(files.folder) : std::vector<WeightMap>();
    std::set<std::string> mapped;
    for (const WeightMap& map : maps) {
      for (const auto& [tensor, file] : map.entries) mapped.insert(file);
    }
    const bool any_mapped = std::any_of(files.weights.begin(), files.weights.end(),
                                        [&](const auto& file) { return mapped.count(file) != 0; });

    for (const std::string& file : files.weights) {
      const bool surely_belongs = !owns_folder || files.weights.size() == 1 ||
                                  mapped.count(file) != 0 ||
                                  starts_with(file, files.folder + "quant_model_weight");
      if (!surely_belongs && (is_adapter(file) || (any_mapped && rank.description == nullptr))) {
        skip(file);
        continue;
      }
      rank.all_read &= try_reading(file, [&](const Path& path) {
        const Safetensors contents(path);
        if (surely_belongs || rank.description == nullptr || shares_names(contents, rank)) {
          add_tensors(file, contents, rank);
        } else {
          skip(file);
        }
      });
    }
    if (!rank.files.empty()) rank.location = rank.files.begin()->first;
    for (const WeightMap& map : maps) check_weight_map(map, files, rank);
  }

  /// Beside a sharded layout, a file with tensors of the model is a second copy of it.
  void check_loose_file(const std::string& file, const Rank& rank) {
    if (is_adapter(file)) return skip(file);
    try_reading(file, [&](const Path& path) {
      const Safetensors contents(path);
      const bool is_export = starts_with(file, "quant_model_weight") || starts_with(file, "model");
      if (!is_export && !shares_names(contents, rank)) return skip(file);
      findings_.damage(Code::stray_file, {file},
                       "belongs to another checkpoint than " + rank.location);
    });
  }

 private:
  /// Calls `read(path)`. An error becomes a fault, and returns false.
  template <class Read>
  bool try_reading(const std::string& file, const Read& read) {
    check_interrupt();
    try {
      read(listing_.path / file);
      return true;
    } catch (const Error& error) {
      if (error.status() == Status::out_of_resources) throw;
      findings_.damage(Code::unreadable_file, {file}, error.in("").what());
      return false;
    }
  }

  std::vector<std::string> files_in(const std::string& subfolder,
                                    bool (*is_wanted)(std::string_view name)) const {
    std::vector<std::string> files;
    for (const std::string& name : names_in(listing_.path / subfolder)) {
      if (is_wanted(name)) files.push_back(subfolder + name);
    }
    return files;
  }

  void skip(const std::string& file) {
    findings_.skipped.push_back(text("{}: it is no part of the model", file));
  }

  void add_tensors(const std::string& file, const Safetensors& contents, Rank& rank) {
    rank.files[file] = contents.metadata();
    for (const auto& [key, entry] : contents.entries()) {
      const TensorName name = TensorName::parse(key);
      const auto [first, is_new] = rank.tensors.try_emplace(
          name, StoredTensor{name, file, entry.dtype, entry.shape, contents.bytes(key)});
      if (is_new) continue;
      findings_.damage(Code::duplicate_tensor, {file, key}, "is also in " + first->second.file);
    }
  }

  std::vector<WeightMap> read_weight_maps(const std::string& subfolder) {
    std::vector<WeightMap> maps;
    for (const std::string& file : files_in(subfolder, is_weight_map_name)) {
      WeightMap& map = maps.emplace_back(WeightMap{file});
      for (const auto& [tensor, holder] : read_json(file)["weight_map"].members()) {
        if (!holder.is_string()) continue;
        map.entries.emplace_back(TensorName::parse(tensor), subfolder + holder.word());
      }
    }
    return maps;
  }

  void check_weight_map(const WeightMap& map, const RankFiles& files, Rank& rank) {
    const std::set<std::string> found(files.weights.begin(), files.weights.end());
    // Quantisers copy the float model's weight map, although they replace its files.
    const auto is_replaced = [&](const std::pair<TensorName, std::string>& entry) {
      const auto& [tensor, file] = entry;
      return found.count(file) == 0 &&
             (rank.find(tensor) != nullptr || tensor.role == Role::inv_freq ||
              looks_like_head(tensor.module));
    };
    if (!map.entries.empty() && std::all_of(map.entries.begin(), map.entries.end(), is_replaced)) {
      return findings_.note(Code::stale_index, {map.file},
                            "is stale: none of its files is here, but their tensors are");
    }
    std::set<std::string> missing;
    for (const auto& [tensor, file] : map.entries) {
      if (found.count(file) == 0 && missing.insert(file).second) {
        findings_.damage(Code::missing_file, {map.file, tensor.text()},
                         "is in the missing file " + excerpt(file));
      } else if (rank.files.count(file) != 0 && rank.find(tensor) == nullptr) {
        findings_.damage(Code::missing_tensor, {file, tensor.text()},
                         text("is missing, though {} lists it", map.file));
      }
    }
    rank.all_read &= missing.empty();
  }

  const Listing& listing_;
  Findings& findings_;
};

}  // namespace

std::vector<Rank> read_ranks(const Listing& listing, Findings& findings) {
  Reader reader(listing, findings);
  const bool has_own_descriptions = listing.layout == Layout::mindie;
  const Rank common = has_own_descriptions ? Rank() : reader.read_description("");
  std::vector<Rank> ranks;
  for (const auto& [number, files] : listing.ranks) {
    Rank& rank = ranks.emplace_back(has_own_descriptions && !files.weights.empty()
                                        ? reader.read_description(files.folder)
                                        : common);
    rank.number = number;
    if (rank.description != nullptr && rank.description->nested(number)) {
      rank.description = std::make_shared<Description>(rank.description->nested(number));
    }
    reader.read_weights(files, rank);
  }
  for (const std::string& file : listing.loose) reader.check_loose_file(file, ranks.front());
  return ranks;
}

Json read_config(const Listing& listing, Findings& findings) {
  const bool exists = std::count(listing.entries.begin(), listing.entries.end(), kConfigName) != 0;
  return exists ? Reader(listing, findings).read_object(kConfigName) : Json();
}

}  // namespace linsparse::files::checkpoint
