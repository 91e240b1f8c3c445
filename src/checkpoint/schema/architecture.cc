#include "checkpoint/schema/architecture.h"

#include "io/formats/dtypes.h"
#include "support/scan.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {

extern const Family kLlama, kQwen2, kQwen3, kQwen3Vl, kQwen35;
constexpr std::array kFamilies{&kLlama, &kQwen2, &kQwen3, &kQwen3Vl, &kQwen35};

bool Architecture::is_draft_head(const TensorName& name) const {
  return !draft_head_prefix.empty() && starts_with(name.module, draft_head_prefix);
}

Architecture build_architecture(const Json& config) {
  const std::string name = architecture_name(config);
  const Json unified = unify_spellings(config);
  for (const Family* family : kFamilies) {
    if (name != family->class_name && name != family->model_type) continue;
    const Json names = Json()
                           .with("architectures", Json::list_of({family->class_name}))
                           .with("model_type", Json::of(family->model_type));
    const Json filled = family->fill_defaults(unified.with_defaults(names));
    Architecture architecture = family->build(filled);
    architecture.family = family->name;
    architecture.config = filled;
    for (const Module& module : architecture.modules) {
      byte_count(Dtype::float32, module.shape, kConfigName, module.name);  // Throws past the limit.
    }
    return architecture;
  }
  Architecture unknown;
  unknown.config = unified;
  return unknown;
}

std::string family_names() {
  std::vector<std::string> names;
  names.reserve(kFamilies.size());
  for (const Family* family : kFamilies) names.emplace_back(family->name);
  return one_of(names);
}

}  // namespace linsparse::files::checkpoint
