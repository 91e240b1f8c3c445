// Writing a checkpoint in another form. A conversion refuses a damaged source, drops only what it
// has shown to be redundant, and checks what it wrote before that appears. Its steps are:
//
//   1. check the source (verify/), which also gives its unsharded model (model/);
//   2. plan: fill each of the target's slots with pieces of the source's mapped files (plan.cc);
//   3. copy the other files (other_files.cc) into a hidden folder;
//   4. read the planned tensors a chunk at a time, compress them and write them there (writer.cc);
//   5. open and check the result, and give the folder its name.
#pragma once

#include "checkpoint/open/folder.h"
#include "linsparse/files/progress.h"
#include "linsparse/options.h"

namespace linsparse::files::checkpoint {

// As the members of `Checkpoint` with these names.
Conversion compress(const Folder& source, const Path& target, std::optional<Layout> layout,
                    std::optional<int> tp, const Options& options, const Progress& progress);
Conversion decompress(const Folder& source, const Path& target, std::optional<Layout> layout,
                      const Options& options, const Progress& progress);

}  // namespace linsparse::files::checkpoint
