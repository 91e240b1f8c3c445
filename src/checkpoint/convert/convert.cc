#include "checkpoint/convert/convert.h"

#include "checkpoint/convert/loading.h"
#include "checkpoint/convert/other_files.h"
#include "checkpoint/convert/writer.h"
#include "checkpoint/verify/runtimes.h"
#include "checkpoint/verify/verify.h"
#include "support/printable.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {
namespace {

void expect_type(const Folder& source, bool is_right, std::string_view expected) {
  throw_if_any(source.unreadable());
  if (is_right) return;
  fail_at({source.path}, Status::invalid_file, "expected {}, found {} in the {} layout", expected,
          excerpt(source.type_name()), name(source.layout));
}

/// Makes every check but `scan`, whose work the writer does as it reads. Throws for a fault as
/// severe as `mildest`.
Examination check_source(const Folder& source, Severity mildest, const Options& options) {
  check_options(options);
  Examination examination = check_headers(source);
  throw_if_any(examination.findings.faults(mildest));
  if (source.ranks.front().layers.empty()) {
    fail_at({source.path}, Status::invalid_file, "has no quantised layer");
  }
  check_samples(examination, options);
  check_replicas(examination, options);
  throw_if_any(examination.findings.faults(mildest));
  return examination;
}

class ConversionRun {
 public:
  ConversionRun(const Examination& source, const Plan& plan, const Path& target,
                const Options& options)
      : source_(source), plan_(plan), options_(options), result_(plan.changes) {
    result_.target = target;
    for (const Rank& rank : source.folder.ranks) {
      for (const auto& [file, metadata] : rank.files) source_weights_.insert(file);
      if (rank.description != nullptr) source_descriptions_.insert(rank.description_file);
    }
  }

  /// Refuses an output with a fault as severe as `mildest`.
  Conversion write(Severity mildest, const Progress& progress) && {
    const OtherFiles others = find_other_files(source_.folder.path, file_names(), result_.target);
    result_.left_out = others.left_out;
    for (const auto& link : others.links) result_.links.push_back({link.file, link.target});
    Meter meter{progress, others.bytes};
    for (const auto& [file, contents] : plan_.weights) {
      for (const OutputTensor& tensor : contents.tensors)
        meter.total += tensor.values.size_in_bytes();
    }

    const ModeRule modes(source_.folder.path, result_.target);
    OutputDirectory output(result_.target, modes.in_place(source_.folder.path));
    copy_other_files(others, output, [&](Index bytes) { meter.advance(bytes); });
    write_weights(
        plan_, output, modes.made_from(source_weights_), options_, meter,
        [&](const auto& file, const auto& tensor, Index size) { count(file, tensor, size); });
    // Last, so that even the hidden folder that a kill leaves has no description.
    if (plan_.config) {
      write_file(output.file(kConfigName), plan_.config.text(), modes.made_from({kConfigName}));
    }
    for (const auto& [file, description] : plan_.descriptions) {
      write_file(output.file(file), description.to_json(), modes.made_from(source_descriptions_));
    }
    check_output(open_folder(output.file(kConfigName).parent_path()), mildest);
    output.commit();
    return std::move(result_);
  }

 private:
  FileNames file_names() const {
    FileNames names{source_weights_, {}, {}};
    names.converted.insert(source_descriptions_.begin(), source_descriptions_.end());
    if (plan_.config) names.converted.insert(*names.written.insert(kConfigName).first);
    for (const auto& [file, contents] : plan_.weights) names.written.insert(file);
    for (const auto& [file, description] : plan_.descriptions) {
      names.written.insert(file);
      names.mentioned.merge(description.mentioned_paths());
    }
    return names;
  }

  void count(const std::string& file, const OutputTensor& tensor, Index size) {
    const LazyTensor& dense = tensor.values;
    const std::string why = why_too_long(plan_.layout, dense.dtype, dense.shape, size);
    if (!why.empty()) throw Error(Status::invalid_tensor_size, why, {file, tensor.name.text()});
    result_.layers += 1;
    result_.dense_bytes += dense.size_in_bytes();
    result_.compressed_bytes += size;
  }

  /// Skips `scan` and `check_replicas`: the writer checked each block and float that it read, and
  /// made all replicas from one source.
  void check_output(const Folder& staged, Severity mildest) {
    Examination output = check_headers(staged);
    check_samples(output, options_);
    Findings& findings = output.findings;
    if (const std::vector<Diagnostic> faults = findings.faults(mildest); !faults.empty()) {
      fail_at({result_.target}, Status::invalid_file,
              "was not written, since it would have this fault: {}", report(faults.front()));
    }
    const std::vector<Diagnostic> remaining = findings.faults();
    // No runtime loads dense ranks, so what one would get wrong is neither checked nor changed
    // there.
    const bool has_dense_ranks = is_sharded(staged.layout) && !is_compressed(staged.type);
    for (const Diagnostic& fault : summarise(source_).faults) {
      const auto is_same = [&](const Diagnostic& other) {
        return other.code == fault.code && other.tensor == fault.tensor;
      };
      if (std::any_of(remaining.begin(), remaining.end(), is_same)) continue;
      const bool stays = fault.severity == Severity::unusable ||
                         (has_dense_ranks && !has_code(fault, Code::wrong_label));
      stays ? findings.add(fault) : result_.cured.push_back(fault);
    }
    if (is_compressed(staged.type)) note_outside_limits(staged, findings);
    for (const Diagnostic& note : result_.notes) findings.add(note);
    for (const std::string& skipped : source_.findings.skipped) {
      findings.note(Code::not_checked, {}, "not checked: " + skipped);
    }
    if (staged.layout == Layout::huggingface) {
      const Loading loading = find_loading(output);
      if (loading.runtime.empty()) findings.note(Code::unsupported_model, {}, loading.advice);
    }
    result_.notes = in_checkpoint(result_.target, findings.all());
  }

  const Examination& source_;
  const Plan& plan_;
  const Options& options_;
  Conversion result_;
  std::set<std::string> source_weights_;
  std::set<std::string> source_descriptions_;
};

}  // namespace

Conversion compress(const Folder& source, const Path& target, std::optional<Layout> layout,
                    std::optional<int> tp, const Options& options, const Progress& progress) {
  const Layout chosen =
      layout.value_or(tp && is_sharded(source.layout) ? source.layout : Layout::modelslim);
  if (chosen == Layout::huggingface || chosen == Layout::vllm_mindspore) {
    fail(Status::invalid_param, "layout: expected modelslim, vllm or mindie, found {}",
         name(chosen));
  }
  if (tp && (*tp < 1 || *tp > kMaxRanks)) {
    fail(Status::invalid_param, "tp: expected 1 to {}, found {}", kMaxRanks, *tp);
  }
  if (tp.value_or(1) > 1 && !is_sharded(chosen)) {
    fail(Status::invalid_param,
         "tp: needs the layout vllm or mindie, as msModelSlim's export is not sharded");
  }
  if (source.foreign && is_sharded(chosen)) {
    const auto& [label, place] = *source.foreign;
    fail_at(place, Status::invalid_file,
            "{} is a type of another operator, so it cannot be sharded", excerpt(label));
  }
  const bool keeps_names = !is_sharded(source.layout) && !is_sharded(chosen);
  expect_type(source, is_sparse(source.type), "W8A8S, W8A8SC, W16A16S or W16A16SC");
  expect_type(source, !keeps_names || !is_compressed(source.type),
              "W8A8S or W16A16S, or the layout vllm or mindie as the target");

  const Examination examination = check_source(source, Severity::unusable, options);
  const Plan plan = keeps_names ? plan_by_identity(source, options)
                                : plan_by_family(examination, chosen, tp.value_or(1), options);
  return ConversionRun(examination, plan, target, options).write(Severity::unloadable, progress);
}

Conversion decompress(const Folder& source, const Path& target, std::optional<Layout> layout,
                      const Options& options, const Progress& progress) {
  if (layout && layout != Layout::huggingface) {
    fail(Status::invalid_param, "layout: expected huggingface or none, found {}", name(*layout));
  }
  const bool keeps_names = !layout || (!is_sharded(source.layout) && !source.has_family_map());
  expect_type(
      source,
      keeps_names ? is_compressed(source.type) : is_sparse(source.type) || is_int8(source.type),
      "W8A8SC or W16A16SC");

  // Whatever holds a whole model can be taken back, even if that model is of no use.
  const Examination examination = check_source(source, Severity::damaged, options);
  const Plan plan = keeps_names ? plan_by_identity(source, options)
                                : plan_by_family(examination, Layout::huggingface, 1, options);
  return ConversionRun(examination, plan, target, options).write(Severity::damaged, progress);
}

}  // namespace linsparse::files::checkpoint
