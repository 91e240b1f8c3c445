#include "linsparse/options.h"

#include "kernels/dispatch.h"
#include "support/cores.h"

namespace linsparse {

std::vector<std::string> available_kernels() {
  std::vector<std::string> names;
  for (const kernels::KernelSet& set : kernels::available_sets()) names.emplace_back(set.name);
  return names;
}

std::string_view selected_kernels(const Options& options) { return kernels::select(options).name; }

int default_threads() { return usable_cores(); }

std::string_view version() { return LINSPARSE_VERSION; }

}  // namespace linsparse
