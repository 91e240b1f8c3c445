#include "checkpoint/families/family.h"

#include <array>

#include "linsparse/files/tensor.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {

#include "families.inc"  // `kFamilies`: the build lists each one that this folder defines.

std::optional<Model> build_model(const Config& config) {
  const std::string architecture = config.architecture();
  for (const Family* family : kFamilies) {
    if (architecture != family->architecture && architecture != family->model_type) continue;
    Model model = family->build(config);
    model.family = family->name;
    for (const Module& module : model.modules) {
      byte_count(Dtype::float32, module.shape, kConfigName, module.name);  // Throws past the limit.
    }
    return model;
  }
  return {};
}

std::string family_names() {
  std::vector<std::string> names;
  names.reserve(kFamilies.size());
  for (const Family* family : kFamilies) names.emplace_back(family->name);
  return one_of(names);
}

}  // namespace linsparse::files::checkpoint
