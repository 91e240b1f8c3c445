#pragma once

#include <cstdlib>
#include <filesystem>

#include "support/testing.h"

namespace linsparse::test {

/// Gives each test an empty folder.
class InScratchFolder : public ::testing::Test {
 protected:
  void SetUp() override {
    std::string pattern = ::testing::TempDir() + "linsparse-XXXXXX";
    ASSERT_NE(mkdtemp(pattern.data()), nullptr);
    folder = pattern;
  }
  void TearDown() override { std::filesystem::remove_all(folder); }

  std::filesystem::path folder;
};

}  // namespace linsparse::test
