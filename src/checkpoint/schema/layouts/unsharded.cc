// One rank, under the Hugging Face names: as msModelSlim quantises a model, or as it compresses
// one.
#include "checkpoint/schema/layouts/rules.h"

namespace linsparse::files::checkpoint {
namespace {

std::string same_name(const Architecture& /*architecture*/, const std::string& module) {
  return module;
}

std::vector<Slot> adjust_unsharded(const Sharding& sharding, int /*rank*/, const Module& module,
                                   Slots& slots) {
  if (sharding.architecture.is_tied && module.unit == Unit::tokens) {
    slots.at(Role::weight).need = Need::optional;  // Either table may stand for both.
  }
  if (sharding.contents.smoothed_norms.count(module.name) != 0) {
    keep_both_norms(sharding, module, module.name, slots);
  }
  if (sharding.contents.is_int8(module.name)) slots.at(Role::input_offset).dtype = Dtype::float16;
  return {};
}

std::string always_splittable(const Architecture& /*architecture*/, int /*tp*/) { return ""; }

}  // namespace

const LayoutRules kUnshardedRules{kSmoothedSuffix, same_name,        as_the_family_says,
                                  even_range,      adjust_unsharded, always_splittable};

}  // namespace linsparse::files::checkpoint
