#include "checkpoint/rank_files.h"

#include <set>

#include "checkpoint/strings.h"
#include "io/input.h"
#include "io/json_document.h"
#include "linsparse/interrupt.h"
#include "linsparse/printable.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {
namespace {

/// What a `*.safetensors.index.json` says. Its names are compared with those found, never opened.
struct WeightMap {
  std::string file;
  std::vector<std::pair<std::string, std::string>> entries = {};  ///< A tensor, and its file.
};

class FileReader {
 public:
  explicit FileReader(Folder& folder) : folder_(folder) {}

  void read_config() {
    try_reading(kConfigName, [&](const Path& path) {
      folder_.config = Config::parse(InputFile(path).bytes().chars(), path);
    });
  }

  void read_description(const std::string& subfolder, Rank& rank) {
    std::vector<std::string> files = files_in(subfolder, is_description_name);
    if (files.empty()) return;
    const auto current = std::find(files.begin(), files.end(), subfolder + kDescriptionName);
    if (current != files.end()) {
      std::iter_swap(current, files.begin());
    } else if (files.size() > 1 && !folder_.rules().traits.has_rank_descriptions) {
      folder_.findings.add({files[1], "", "is a second description, beside " + files[0]});
    }
    rank.description_file = files[0];
    rank.unused_descriptions = {files.begin() + 1, files.end()};
    try_reading(files[0], [&](const Path& path) {
      rank.description = folder_.descriptions[files[0]] =
          std::make_shared<Description>(Description::parse(InputFile(path).bytes().chars(), path));
    });
  }

  void read_weights(const RankFiles& files, Rank& rank) {
    rank.all_read = !files.weights.empty();
    rank.location = rank.all_read ? files.weights.front() : files.folder;
    // Where ranks share a folder, their files' names say all.
    const bool owns_folder = !folder_.rules().is_sharded() || !files.folder.empty();
    const auto maps =
        owns_folder && rank.all_read ? read_weight_maps(files.folder) : std::vector<WeightMap>();
    std::set<std::string> mapped;
    for (const WeightMap& map : maps) {
      for (const auto& [tensor, file] : map.entries) mapped.insert(file);
    }
    const bool any_mapped = std::any_of(files.weights.begin(), files.weights.end(),
                                        [&](const auto& file) { return mapped.count(file) != 0; });

    for (const std::string& file : files.weights) {
      const bool is_certain = !owns_folder || files.weights.size() == 1 ||
                              mapped.count(file) != 0 ||
                              starts_with(file, files.folder + "quant_model_weight");
      if (!is_certain && (is_adapter(file) || (any_mapped && rank.description == nullptr))) {
        pass_over(file);
        continue;
      }
      rank.all_read &= try_reading(file, [&](const Path& path) {
        const Safetensors contents(path);
        if (is_certain || rank.description == nullptr || shares_names(contents, rank)) {
          add_tensors(file, contents, rank);
        } else {
          pass_over(file);
        }
      });
    }
    if (!rank.files.empty()) rank.location = rank.files.begin()->first;
    for (const WeightMap& map : maps) check_weight_map(map, files, rank);
  }

  /// Beside a sharded layout, a file with tensors of the model is a second copy of it.
  void check_loose_file(const std::string& file) {
    const Rank& rank = folder_.ranks.front();
    if (is_adapter(file)) return pass_over(file);
    try_reading(file, [&](const Path& path) {
      const Safetensors contents(path);
      const bool is_export = starts_with(file, "quant_model_weight") || starts_with(file, "model");
      if (!is_export && !shares_names(contents, rank)) return pass_over(file);
      folder_.findings.add({file, "", "belongs to another checkpoint than " + rank.location});
    });
  }

 private:
  /// Calls `read(path)`. An error becomes a fault, and returns false.
  template <class Read>
  bool try_reading(const std::string& file, const Read& read) {
    check_interrupt();
    try {
      read(folder_.path / file);
      return true;
    } catch (const Error& error) {
      if (error.status() == Status::out_of_resources) throw;
      add_unreadable({file, "", error.in("").what()});
      return false;
    }
  }

  void add_unreadable(const Fault& fault) {
    folder_.findings.add(fault);
    folder_.unreadable.push_back(fault);
  }

  template <class Wanted>
  std::vector<std::string> files_in(const std::string& subfolder, const Wanted& wanted) const {
    std::vector<std::string> files;
    for (const std::string& name : names_in(folder_.path / subfolder)) {
      if (wanted(name)) files.push_back(subfolder + name);
    }
    return files;
  }

  static bool is_adapter(const Path& file) {
    return starts_with(file.filename().string(), "adapter");
  }

  static bool shares_names(const Safetensors& contents, const Rank& rank) {
    return std::any_of(contents.entries().begin(), contents.entries().end(),
                       [&](const auto& entry) {
                         const std::string& name = entry.first;
                         return rank.find(name) != nullptr ||
                                (rank.description != nullptr &&
                                 (rank.description->has(name) ||
                                  rank.description->has(layer_of(name) + ".weight")));
                       });
  }

  void pass_over(const std::string& file) {
    folder_.findings.skipped.push_back(text("{}: it is no part of the model", file));
  }

  void add_tensors(const std::string& file, const Safetensors& contents, Rank& rank) {
    rank.files[file] = contents.metadata();
    for (const auto& [name, entry] : contents.entries()) {
      const auto [first, is_new] = rank.tensors.try_emplace(
          name, StoredTensor{name, file, entry.dtype, entry.shape, contents.bytes(name)});
      if (!is_new) add_unreadable({file, name, "is also in " + first->second.file});
    }
  }

  std::vector<WeightMap> read_weight_maps(const std::string& subfolder) {
    std::vector<WeightMap> maps;
    const auto is_weight_map = [](const std::string& name) {
      return ends_with(name, ".index.json") && !ends_with(name, ".bin.index.json") &&
             name[0] != '.' && !is_adapter(name);
    };
    for (const std::string& file : files_in(subfolder, is_weight_map)) {
      try_reading(file, [&](const Path& path) {
        const rapidjson::Document json = read_json_document(path);
        if (!json.IsObject() || !json.HasMember("weight_map") || !json["weight_map"].IsObject()) {
          return;
        }
        WeightMap& map = maps.emplace_back(WeightMap{file});
        for (const auto& entry : json["weight_map"].GetObject()) {
          if (!entry.value.IsString()) continue;
          map.entries.emplace_back(json_string(entry.name),
                                   subfolder + std::string(json_string(entry.value)));
        }
      });
    }
    return maps;
  }

  void check_weight_map(const WeightMap& map, const RankFiles& files, Rank& rank) {
    const std::set<std::string> found(files.weights.begin(), files.weights.end());
    // Quantisers copy the float model's, whose files they replace.
    const auto is_replaced = [&](const std::pair<std::string, std::string>& entry) {
      return found.count(entry.second) == 0 &&
             (rank.find(entry.first) != nullptr ||
              ends_with_any(entry.first, {".inv_freq", kHeadWeight}));
    };
    if (!map.entries.empty() && std::all_of(map.entries.begin(), map.entries.end(), is_replaced)) {
      return folder_.findings.notes.push_back(
          text("{} is stale: none of its files is here, but their tensors are", map.file));
    }
    std::set<std::string> missing;
    for (const auto& [tensor, file] : map.entries) {
      if (found.count(file) == 0 && missing.insert(file).second) {
        folder_.findings.add({map.file, tensor, "is in the missing file " + excerpt(file)});
      } else if (rank.files.count(file) != 0 && rank.find(tensor) == nullptr) {
        folder_.findings.add({file, tensor, text("is missing, though {} lists it", map.file)});
      }
    }
    rank.all_read &= missing.empty();
  }

  Folder& folder_;
};

}  // namespace

void read_files(const Listing& listing, Folder& folder) {
  FileReader reader(folder);
  const bool has_own_descriptions = folder.rules().traits.has_rank_descriptions;
  Rank common;
  if (!has_own_descriptions) reader.read_description("", common);
  for (const auto& [number, files] : listing.ranks) {
    Rank& rank = folder.ranks.emplace_back(common);
    rank.number = number;
    if (has_own_descriptions && !files.weights.empty()) reader.read_description(files.folder, rank);
    if (rank.description != nullptr && rank.description->has(text("rank_{}", number))) {
      rank.description = std::make_shared<Description>(rank.description->of_rank(number));
    }
    reader.read_weights(files, rank);
  }
  for (const std::string& file : listing.loose) reader.check_loose_file(file);
  if (folder.has_entry(kConfigName)) reader.read_config();
}

}  // namespace linsparse::files::checkpoint
