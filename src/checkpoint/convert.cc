// Writing a checkpoint in another form. It refuses a damaged source, drops only what it has shown
// to be redundant, and checks what it wrote before that appears.
#include "checkpoint/checks.h"
#include "checkpoint/other_files.h"
#include "checkpoint/sharding.h"
#include "checkpoint/strings.h"
#include "checkpoint/writer.h"
#include "io/folders.h"
#include "linsparse/printable.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {
namespace {

class Converter {
 public:
  Converter(const Folder& source, const Path& target, const Options& options,
            const Progress& progress)
      : source_(source),
        first_(source.ranks.front()),
        examination_(check_headers(source)),
        options_(options),
        meter_{progress} {
    conversion_.target = target;
  }

  /// Throws unless the type is right and the source is sound, as far as quick checks can tell.
  void admit(bool is_right_type, std::string_view expected, std::string_view advice = {}) {
    throw_if_any(source_.unreadable);
    const Findings& findings = examination_.findings;
    if (!is_right_type) {
      fail_at({source_.path}, Status::invalid_file, "expected {}, found {} in the {} layout{}",
              expected, excerpt(source_.quant_type), name(source_.layout), advice);
    }
    findings.throw_if_damaged();
    if (first_.layers.empty()) {
      fail_at({source_.path}, Status::invalid_file, "has no layer to compress");
    }
    check_samples(examination_, options_);
    check_repeats(examination_, options_);
    findings.throw_if_damaged();
    conversion_.cured = findings.curable();
    for (const std::string& skipped : findings.skipped) {
      conversion_.notes.push_back("not checked: " + skipped);
    }
  }

  /// Every tensor keeps its name, its file and its bytes, but that weights become dense.
  Plan decompress_in_place() const {
    Plan plan;
    for (const Rank& rank : source_.ranks) {
      std::map<std::string, OutputWeights*> outputs;
      for (const auto& [file, metadata] : rank.files) {
        outputs[file] = &plan.weights[dense_file_name(file)];
        outputs[file]->metadata = metadata;
      }
      for (const auto& [name, tensor] : rank.tensors) {
        outputs[tensor.file]->tensors.push_back({name, whole(tensor)});
      }
    }
    for (const auto& [file, description] : source_.descriptions) {
      Description dense =
          source_.rules().is_sharded() ? description->decompressed() : whole_description(false);
      if (dense.has(kTypeKey)) dense.set(kTypeKey, dense_label(source_.quant_type));
      plan.descriptions[dense_file_name(file)] = std::move(dense);
    }
    return plan;
  }

  /// The same for an unsharded source whose layers are to be compressed. Any family will do.
  Plan compress_in_place() const {
    Draft draft = start_draft(false);
    std::vector<OutputTensor>& tensors = draft.ranks.emplace_back();
    for (const auto& [name, tensor] : first_.tensors) {
      tensors.push_back(
          {name, whole(tensor), tensor.is_layer && is_sparse(source_.label(first_, name))});
    }
    return rules_of(Layout::modelslim).lay_out(std::move(draft));
  }

  /// Through the map.
  Plan reshard(const Rules& rules, int tp) {
    if (!source_.model) {
      fail_at({source_.path}, Status::invalid_file, "cannot be laid out for {}: {}",
              rules.traits.title, source_.why_unmapped);
    }
    const std::optional<Objection> objection = rules.object_to(*source_.model, tp);
    if (objection && objection->weight != Objection::Weight::doubt) {
      fail(Status::invalid_param, "{}; {}", objection->message,
           working_sizes(rules, *source_.model));
    }
    // Runtimes build each layer from its label, and a compressed model has only these.
    for (const std::string& layer : first_.layers) {
      const StoredTensor& weight = first_.weight(layer);
      const std::string label = source_.label(first_, weight.name);
      if (dense_label(label) == dense_label(source_.quant_type)) continue;
      fail_at({weight.file, weight.name}, Status::invalid_file,
              "expected the label {}, found {} labelled \"{}\"", dense_label(source_.quant_type),
              name(weight.dtype), excerpt(label));
    }
    Draft draft = start_draft(true);
    shard(examination_.wholes[0], rules, tp, options_, draft, conversion_);
    return rules.lay_out(std::move(draft));
  }

  Conversion write(const Plan& plan, const Rules& rules) {
    std::set<std::string> weights;
    std::set<std::string> descriptions;
    for (const Rank& rank : source_.ranks) {
      for (const auto& [file, metadata] : rank.files) weights.insert(file);
    }
    for (const auto& [file, description] : source_.descriptions) descriptions.insert(file);
    std::set<std::string> converted = weights;
    converted.insert(descriptions.begin(), descriptions.end());
    std::set<std::string> written;
    if (plan.config) converted.insert(*written.insert(kConfigName).first);
    for (const auto& [file, description] : plan.descriptions) written.insert(file);
    for (const auto& [file, contents] : plan.weights) {
      written.insert(file);
      for (const OutputTensor& tensor : contents.tensors) {
        meter_.total += tensor.values.size_in_bytes();
      }
    }
    const OtherFiles others =
        find_other_files(source_.path, converted, written, conversion_.target);
    meter_.total += others.bytes;
    conversion_.left_out = others.left_out;
    for (const auto& link : others.links) conversion_.links.push_back({link.file, link.target});

    OutputDirectory output(conversion_.target, others.folder_mode);
    copy_other_files(others, output, [&](Index bytes) { meter_.advance(bytes); });
    write_weights(plan, output, others.mode_of(weights), options_, meter_,
                  [&](const auto& file, const auto& tensor, Index size) {
                    count(rules, file, tensor, size);
                  });
    // Last, so that even the hidden folder that a kill leaves has no description.
    if (plan.config) {
      write_file(output.file(kConfigName), plan.config->to_json(), others.mode_of({kConfigName}));
    }
    for (const auto& [file, description] : plan.descriptions) {
      write_file(output.file(file), description.to_json(), others.mode_of(descriptions));
    }
    check_output(output.file(kConfigName).parent_path());
    output.commit();
    return std::move(conversion_);
  }

 private:
  /// As in `…_w8a8s.safetensors` for `…_w8a8sc.safetensors`.
  std::string dense_file_name(const std::string& file) const {
    const std::string dense = replaced(file, "_" + lower_case(source_.quant_type),
                                       "_" + lower_case(dense_label(source_.quant_type)));
    return may_exist(source_.path / dense) ? file : dense;
  }

  /// The source's, made dense, with each label that it lacks or that its tensors refute. Without
  /// `all`, only matrices get one.
  Description whole_description(bool all) const {
    const std::string type = dense_label(source_.quant_type);
    Description description = first_.description->decompressed();
    if (source_.rules().is_sharded() && !source_.rules().traits.has_source_keys) {
      description = description.without(names_a_tensor);
    }
    const Whole stored = all ? Whole() : as_stored(first_);
    const Whole& model = all ? examination_.wholes[0] : stored;
    for (const auto& [name, values] : model.tensors) {
      const bool is_matrix = ends_with(name, ".weight") && values.shape.size() == 2;
      const bool is_scale = model.is_int8(layer_of(name)) && !ends_with(name, ".bias");
      const std::string expected = values.origin().is_layer || is_scale ? type : kFloat;
      const std::string label = description.label(name);
      const bool is_wanted = (all || is_matrix) && !model.is_unused(name) && names_a_tensor(name);
      const bool is_refuted =
          is_matrix && expected == kFloat && (label == kW8a8s || label == kW8a8);
      if ((is_wanted && label.empty()) || is_refuted) description.set(name, expected);
    }
    // A key for a tensor that is not there would be a fault.
    if (!all) {
      description = description.without([&](const std::string& key) {
        return ends_with_any(key, {".info", ".weight_scale"}) && first_.find(key) == nullptr;
      });
    }
    if (description.quant_type() != type) description.set(kTypeKey, type);
    return description;
  }

  Draft start_draft(bool is_mapped) const {
    Draft draft{is_mapped ? &*source_.model : nullptr, source_.config.value_or(Config()),
                whole_description(is_mapped)};
    for (const auto& [file, metadata] : first_.files) {
      draft.metadata.insert(metadata.begin(), metadata.end());
    }
    return draft;
  }

  void count(const Rules& rules, const std::string& file, const OutputTensor& tensor, Index size) {
    const Index most = rules.most_bytes(tensor.values.dtype, tensor.values.shape);
    if (size > most) {
      throw Error(Status::invalid_tensor_size, outgrown(size, most), {file, tensor.name});
    }
    conversion_.layers += 1;
    conversion_.dense_bytes += tensor.values.size_in_bytes();
    conversion_.compressed_bytes += size;
  }

  /// Its blocks, its floats and its repeats are sound by the way in which they were made.
  void check_output(const Path& staged) {
    const auto folder = open_folder(staged);
    Examination output = check_headers(*folder);
    check_samples(output, options_);
    const std::vector<std::string>& notes = output.findings.notes;
    conversion_.notes.insert(conversion_.notes.end(), notes.begin(), notes.end());
    if (output.findings.faults().empty()) return;
    fail_at({conversion_.target}, Status::invalid_file,
            "was not written, since it would have this fault: {}",
            report(output.findings.faults().front()));
  }

  const Folder& source_;
  const Rank& first_;
  Examination examination_;
  const Options& options_;
  Meter meter_;
  Conversion conversion_;
};

}  // namespace
}  // namespace linsparse::files::checkpoint

namespace linsparse::files {

Conversion Checkpoint::compress(const Path& target, std::optional<Layout> layout,
                                std::optional<int> tp, const Options& options,
                                const Progress& progress) const {
  using namespace checkpoint;
  check_options(options);
  const bool is_sharded = folder_->rules().is_sharded();
  const Layout chosen = layout.value_or(tp && is_sharded ? folder_->layout : Layout::modelslim);
  if (chosen == Layout::huggingface || chosen == Layout::vllm_mindspore) {
    fail(Status::invalid_param, "layout: expected modelslim, vllm or mindie, found {}",
         name(chosen));
  }
  const Rules& rules = rules_of(chosen);
  if (tp && (*tp < 1 || *tp > kMaxRanks)) {
    fail(Status::invalid_param, "tp: expected 1 to {}, found {}", kMaxRanks, *tp);
  }
  if (tp.value_or(1) > 1 && !rules.is_sharded()) {
    fail(Status::invalid_param,
         "--tp: needs --layout vllm or mindie, as msModelSlim's export is not sharded");
  }

  Converter converter(*folder_, target, options, progress);
  const std::string& type = quant_type();
  if (!is_sharded && !rules.is_sharded()) {
    converter.admit(is_sparse(type) && !is_compressed(type), "W8A8S or W16A16S",
                    is_compressed(type) ? " already; give --layout vllm or mindie" : "");
    return converter.write(converter.compress_in_place(), rules);
  }
  const bool holds_half = rules.traits.holds_half;
  converter.admit(holds_half ? is_sparse(type) : dense_label(type) == kW8a8s,
                  holds_half ? "W8A8S, W8A8SC, W16A16S or W16A16SC" : "W8A8S or W8A8SC",
                  is_sparse(type) ? "; only MindIE loads it" : "");
  const Plan plan = converter.reshard(rules, tp.value_or(1));
  return converter.write(plan, rules);
}

Conversion Checkpoint::decompress(const Path& target, std::optional<Layout> layout,
                                  const Options& options, const Progress& progress) const {
  using namespace checkpoint;
  check_options(options);
  if (layout && layout != Layout::huggingface) {
    fail(Status::invalid_param, "layout: expected huggingface or none, found {}", name(*layout));
  }
  Converter converter(*folder_, target, options, progress);
  const Rules& rules = rules_of(Layout::huggingface);
  const bool unshards = layout && folder_->rules().is_sharded();
  converter.admit(unshards ? is_sparse(quant_type()) : is_compressed(quant_type()),
                  "W8A8SC or W16A16SC");
  const Plan plan = unshards ? converter.reshard(rules, 1) : converter.decompress_in_place();
  return converter.write(plan, rules);
}

}  // namespace linsparse::files
