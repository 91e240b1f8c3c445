#include "checkpoint/verify/compare.h"

#include <cmath>

#include "checkpoint/model/floats.h"
#include "checkpoint/verify/quant_bias.h"
#include "checkpoint/verify/side_files.h"
#include "io/formats/dtypes.h"
#include "linsparse/matrix.h"
#include "support/arithmetic.h"
#include "support/printable.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {
namespace {

/// Whether one deqScale word is the other, rounded to a normal float16. A subnormal one could be
/// off by a third.
bool is_rounded_to_float16(std::uint64_t word, std::uint64_t exact) {
  const float rounded = Half(read_deq_scale(exact).multiplier);
  return rounded >= kLeastNormalHalf && std::isfinite(rounded) && word == make_deq_scale(rounded);
}

}  // namespace

Comparer::Comparer(Examination& ours, Examination& theirs, const Options& options)
    : ours_(ours),
      theirs_(theirs),
      options_(options),
      their_name_(printable(theirs.folder.path.string())) {
  const Folder& a = ours.folder;
  const Folder& b = theirs.folder;
  const bool have_same_names =
      (!is_sharded(a.layout) && !is_sharded(b.layout)) || (a.layout == b.layout && a.tp == b.tp);
  if (a.has_family_map() && b.has_family_map()) {
    our_model_ = ours.model;
    their_model_ = theirs.model;
  } else if (have_same_names) {
    our_model_ = as_stored(a);
    their_model_ = as_stored(b);
  } else {
    const Examination& unmapped = a.has_family_map() ? theirs : ours;
    const std::string& why = unmapped.folder.why_no_family_map;
    if (unmapped.findings.faults(Severity::unusable).empty()) {
      fail_at({unmapped.folder.path}, Status::invalid_file,
              "can be compared only within one layout and tensor-parallel size: {}", why);
    }
    ours.findings.skipped.push_back("the comparison of the tensors: " + why);
  }
}

Index Comparer::bytes() const {
  Index total = 0;
  for (const auto& [name, tensor] : our_model_.tensors) total += tensor.size_in_bytes();
  return total;
}

Index Comparer::compare(Meter& meter) {
  compare_configs();
  compare_side_files(ours_.folder, theirs_.folder, ours_.findings, theirs_.findings);
  check_lost_files(ours_.folder, theirs_.folder, ours_.findings);
  check_lost_files(theirs_.folder, ours_.folder, theirs_.findings);

  std::set<TensorName> names;
  for (const Unsharded* model : {&our_model_, &their_model_}) {
    for (const auto& [name, tensor] : model->tensors) {
      const bool is_whole = our_model_.damaged.count(name) + their_model_.damaged.count(name) == 0;
      if (is_whole && model->why_unused(name).empty()) names.insert(name);
    }
  }
  for (const TensorName& name : names) compare_tensor(name, meter);
  if (rounded_scales_ > 0) {
    ours_.findings.note(
        Code::rounded_scales, {},
        text("{} values of deq_scale agree only once they are rounded to float16, "
             "as MindIE's own conversion rounds them; outputs differ by up to 0.05 %",
             rounded_scales_));
  }
  return static_cast<Index>(names.size());
}

void Comparer::compare_configs() {
  for (const auto& [lacking, having] : {std::pair{&ours_, &theirs_}, {&theirs_, &ours_}}) {
    if (lacking->folder.has_entry(kConfigName) || !having->folder.config) continue;
    lacking->findings.damage(Code::missing_file, {kConfigName}, "is missing");
  }
  const Architecture& mine = ours_.folder.architecture;
  const Architecture& other = theirs_.folder.architecture;
  // A config that cannot be used has a fault of its own, and lacks the defaults that the other has.
  const auto is_usable = [](const Folder& folder) {
    return folder.config && !folder.findings.has(Code::bad_config);
  };
  if (!is_usable(ours_.folder) || !is_usable(theirs_.folder)) return;
  for (const auto& [path, first, second] : meaningful_differences(mine.config, other.config)) {
    ours_.findings.damage(
        Code::config_differs, {kConfigName},
        text("{}: is {}, but {} in {}", excerpt(path), first, second, their_name_));
  }
}

void Comparer::compare_tensor(const TensorName& name, Meter& meter) {
  const LazyTensor* mine = our_model_.find(name);
  const LazyTensor* other = their_model_.find(name);
  const auto lost = [&](const std::string& file, std::string message) {
    return diagnostic(Severity::damaged, Code::tensor_differs, {file, name.text()},
                      std::move(message));
  };
  const std::optional<Diagnostic> fault =
      mine == nullptr    ? lost(ours_.folder.ranks.front().location,
                                text("is missing, though {} has it", their_name_))
      : other == nullptr ? lost(mine->origin().file, "is not in " + their_name_)
                         : difference(name, *mine, *other, meter);
  if (!fault || is_damaged(mine, other)) return;

  bool matters = false;
  ours_.findings.attempt(Code::not_finite, [&] {
    matters |= mine != nullptr && why_redundant(our_model_, name, options_).empty();
  });
  theirs_.findings.attempt(Code::not_finite, [&] {
    matters |= other != nullptr && why_redundant(their_model_, name, options_).empty();
  });
  if (matters) ours_.findings.add(*fault);
}

/// Whether a difference is explained by damage, which is reported where it lies. The other
/// checkpoint is scanned only here, since a tensor that equals ours is as sound as ours.
bool Comparer::is_damaged(const LazyTensor* mine, const LazyTensor* other) {
  bool found = false;
  for (const Piece& piece : mine != nullptr ? mine->pieces : std::vector<Piece>()) {
    found |= ours_.findings.is_damaged(piece.tensor->place());
  }
  for (const Piece& piece : other != nullptr ? other->pieces : std::vector<Piece>()) {
    Meter unseen;
    scan(*piece.tensor, theirs_.findings, options_, unseen);
    found |= theirs_.findings.is_damaged(piece.tensor->place());
  }
  return found;
}

std::optional<Diagnostic> Comparer::difference(const TensorName& name, const LazyTensor& mine,
                                               const LazyTensor& other, Meter& meter) {
  const auto differs = [&](const LazyTensor& where, std::string message) {
    return diagnostic(Severity::damaged, Code::tensor_differs, {where.origin().file, name.text()},
                      std::move(message));
  };
  if (mine.dtype != other.dtype || mine.shape != other.shape) {
    return differs(mine, text("is {}, but {} in {}", type_and_shape(mine.dtype, mine.shape),
                              type_and_shape(other.dtype, other.shape), their_name_));
  }
  const Index cols = mine.all().cols;
  Index row = 0;
  for (const LazyTensor& chunk : chunks(mine)) {
    const LazyTensor twin = other.rows(row, chunk.shape[0]);
    Blob a;
    Blob b;
    const bool were_read = ours_.findings.attempt(Code::not_finite, [&] {
      a = read_chunk(chunk, options_);
    }) && theirs_.findings.attempt(Code::not_finite, [&] { b = read_chunk(twin, options_); });
    const Index at = were_read ? first_difference(name.role, chunk.dtype, a, b) : 0;
    chunk.drop_pages();
    twin.drop_pages();
    meter.advance(chunk.size_in_bytes());
    if (at >= 0) {
      return differs(chunk.crop({at / cols, at % cols, 1, 1}),
                     text("differs from {}'s, first in row {}{}", their_name_, row + at / cols,
                          cols > 1 ? text(", column {}", at % cols) : ""));
    }
    row += chunk.shape[0];
  }
  return {};
}

/// The number of the first element that differs, or −1.
Index Comparer::first_difference(Role role, Dtype dtype, const Blob& mine, const Blob& other) {
  if (mine.chars() == other.chars()) return -1;
  const bool may_be_rounded =
      role == Role::deq_scale && dtype == Dtype::int64 &&
      (ours_.folder.layout == Layout::mindie || theirs_.folder.layout == Layout::mindie);
  const Index item = item_size(dtype);
  for (Index at = 0; at < mine.size(); at += item) {
    if (mine.chars().substr(at, item) == other.chars().substr(at, item)) continue;
    if (!may_be_rounded) return at / item;
    const auto a = read_word<std::uint64_t>(mine.data() + at);
    const auto b = read_word<std::uint64_t>(other.data() + at);
    if (!is_rounded_to_float16(a, b) && !is_rounded_to_float16(b, a)) return at / item;
    ++rounded_scales_;
  }
  return -1;
}

}  // namespace linsparse::files::checkpoint
