#pragma once

#include <filesystem>

namespace linsparse::files {

using Path = std::filesystem::path;

}  // namespace linsparse::files
