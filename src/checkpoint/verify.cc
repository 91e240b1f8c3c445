// All the checks, and the comparison of two checkpoints.
#include "checkpoint/checks.h"
#include "checkpoint/folding.h"
#include "checkpoint/strings.h"
#include "linsparse/matrix.h"
#include "linsparse/printable.h"
#include "support/arithmetic.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {
namespace {

/// MindIE's conversion passes a float32 scale through float16.
bool is_same_scale(std::int64_t a, std::int64_t b) {
  const auto rounded = [](std::int64_t word) {
    return static_cast<std::int64_t>(make_deq_scale(Half(read_deq_scale(word).multiplier)));
  };
  return a == b || a == rounded(b) || rounded(a) == b;
}

/// The place of the first element that differs, in bands of one type and shape; or −1.
Index first_difference(const Assembly& ours, const Assembly& theirs, bool is_scale,
                       const Options& options) {
  const Blob a = read_band(ours, options);
  const Blob b = read_band(theirs, options);
  const Index item = item_size(ours.dtype);
  Index found = -1;
  for (Index at = a.chars() == b.chars() ? a.size() : 0; at < a.size() && found < 0; at += item) {
    const bool same = is_scale ? is_same_scale(read_word<std::int64_t>(a.data() + at),
                                               read_word<std::int64_t>(b.data() + at))
                               : a.chars().substr(at, item) == b.chars().substr(at, item);
    if (!same) found = at / item;
  }
  ours.drop_pages();
  theirs.drop_pages();
  return found;
}

class Comparer {
 public:
  /// Checks the other one too, but for what only keeps its runtime from loading it.
  Comparer(Examination& ours, const Folder& other, const Options& options)
      : ours_(ours),
        theirs_(check_headers(other)),
        options_(options),
        shown_(printable(other.path.string())) {
    const Folder& folder = ours.folder;
    if (folder.model && other.model) {
      pairs_.emplace_back(ours.wholes[0], theirs_.wholes[0]);
      return;
    }
    const bool is_sharded = folder.rules().is_sharded() || other.rules().is_sharded();
    if (is_sharded && (folder.layout != other.layout || folder.tp != other.tp)) {
      const Folder& unmapped = folder.model ? other : folder;
      fail_at({unmapped.path}, Status::invalid_file,
              "can be compared only within one layout and tensor-parallel size: {}",
              unmapped.why_unmapped);
    }
    for (const Rank& rank : folder.ranks) {
      for (const Rank& twin : other.ranks) {
        if (twin.number == rank.number) pairs_.emplace_back(as_stored(rank), as_stored(twin));
      }
    }
  }

  Index bytes() const {
    Index total = 0;
    for (const auto& [a, b] : pairs_) {
      for (const auto& [name, values] : a.tensors) total += values.size_in_bytes();
    }
    return total;
  }

  /// Returns the number of tensors.
  Index compare(Meter& meter) {
    check_samples(theirs_, options_);
    check_repeats(theirs_, options_);
    for (Fault fault : theirs_.findings.damage()) {
      fault.file = theirs_.folder.path / fault.file;
      ours_.findings.add(fault);
    }
    compare_configs();
    Index count = 0;
    for (const auto& pair : pairs_) {
      std::set<std::string> names;
      for (const Whole* side : {&pair.first, &pair.second}) {
        for (const auto& [name, values] : side->tensors) {
          if (!side->is_unused(name)) names.insert(name);
        }
      }
      for (const std::string& name : names) {
        if (pair.first.damaged.count(name) != 0 || pair.second.damaged.count(name) != 0) continue;
        ours_.findings.attempt([&] { compare_tensor(pair.first, pair.second, name, meter); });
        ++count;
      }
    }
    return count;
  }

 private:
  /// The settings that change a model's answers without changing a tensor.
  void compare_configs() {
    const Config a = ours_.folder.config.value_or(Config()).language();
    const Config b = theirs_.folder.config.value_or(Config()).language();
    for (const char* key : {"num_attention_heads", "num_key_value_heads", "hidden_act",
                            "rms_norm_eps", "rope_theta", "rope_scaling", "rope_parameters"}) {
      if (a.disagrees(b, key)) {
        ours_.findings.add({kConfigName, "", text("{}: differs from {}'s", key, shown_)});
      }
    }
  }

  void compare_tensor(const Whole& a, const Whole& b, const std::string& name, Meter& meter) {
    const Assembly* mine = a.find(name);
    const Assembly* other = b.find(name);
    std::optional<Fault> fault;
    if (mine == nullptr) {
      fault = {ours_.folder.ranks.front().location, name,
               text("is missing, though {} has it", shown_)};
    } else if (other == nullptr) {
      fault = {mine->origin().file, name, text("is not in {}", shown_)};
    } else {
      fault = difference(*mine, *other, name, meter);
    }
    const auto is_idle = [&](const Whole& side) {
      return side.find(name) == nullptr || !why_redundant(side, name, options_).empty();
    };
    if (!fault || (is_idle(a) && is_idle(b))) return;

    const Folder& lacking = mine == nullptr ? ours_.folder : theirs_.folder;
    if ((mine == nullptr || other == nullptr) && lacking.model &&
        lacking.rules().ignores(*lacking.model, name)) {
      return ours_.findings.skipped.push_back(
          text("{}: it is not zero in one checkpoint, but {} has no place for it, and so gives "
               "other logits",
               name, lacking.rules().traits.title));
    }
    ours_.findings.add(*fault);
  }

  std::optional<Fault> difference(const Assembly& mine, const Assembly& other,
                                  const std::string& name, Meter& meter) const {
    if (mine.dtype != other.dtype || mine.shape != other.shape) {
      return Fault{mine.origin().file, name,
                   text("is {}, but {} in {}", describe(mine.dtype, mine.shape),
                        describe(other.dtype, other.shape), shown_)};
    }
    const bool is_scale = ends_with(name, ".deq_scale") && mine.dtype == Dtype::int64;
    const std::vector<Assembly> others = bands(other);
    const Index cols = mine.all().cols;
    Index row = 0;
    auto twin = others.begin();
    for (const Assembly& band : bands(mine)) {
      const Index at = first_difference(band, *twin++, is_scale, options_);
      meter.advance(band.size_in_bytes());
      if (at >= 0) {
        return Fault{band.part({at / cols, at % cols, 1, 1}).origin().file, name,
                     text("differs from {}'s, first in row {}{}", shown_, row + at / cols,
                          cols > 1 ? text(", column {}", at % cols) : "")};
      }
      row += band.shape[0];
    }
    return {};
  }

  Examination& ours_;
  Examination theirs_;
  const Options& options_;
  std::string shown_;
  std::vector<std::pair<Whole, Whole>> pairs_;
};

}  // namespace

Verification verify(const Folder& folder, const Folder* other, const Options& options,
                    const Progress& progress) {
  Examination examination = check_headers(folder);
  std::optional<Comparer> comparer;
  if (other != nullptr) comparer.emplace(examination, *other, options);
  Meter meter{progress, comparer ? comparer->bytes() : 0};
  for (const Rank& rank : folder.ranks) {
    for (const auto& [name, tensor] : rank.tensors) meter.total += scanned_bytes(tensor);
  }

  Verification result;
  Findings& findings = examination.findings;
  for (const Rank& rank : folder.ranks) {
    result.tensors += static_cast<Index>(rank.tensors.size());
    for (const auto& [name, tensor] : rank.tensors) {
      result.blocks += scan(tensor, findings, options, meter);
    }
  }
  check_samples(examination, options);
  check_repeats(examination, options);
  if (comparer) {
    result.against = other->path;
    result.compared = comparer->compare(meter);
  }
  meter.advance(meter.total - meter.done);
  static_cast<Summary&>(result) = summarise(examination);
  result.skipped = findings.skipped;
  return result;
}

}  // namespace linsparse::files::checkpoint
