#include "io/system/output.h"

#include <sys/stat.h>

#include "io/scratch_folder.h"
#include "io/system/folders.h"

namespace linsparse::test {
namespace {

using std::filesystem::perms;

class Output : public InScratchFolder {
 protected:
  ~Output() override { umask(old_umask_); }

  static int mode_of(const files::Path& path) {
    return static_cast<int>(std::filesystem::status(path).permissions() & perms::all);
  }

 private:
  mode_t old_umask_ = umask(022);
};

TEST_F(Output, AFileNeverExceedsItsPermissions) {
  files::OutputFile file(folder / "a", perms{0400});
  EXPECT_EQ(mode_of(files::read_folder(folder).at(0)), 0400);
  file.write("secret");
  file.commit();
  EXPECT_EQ(mode_of(folder / "a"), 0400);

  files::write_file(folder / "script", "", perms::all);
  EXPECT_EQ(mode_of(folder / "script"), 0755);
  files::write_file(folder / "script", "");
  EXPECT_EQ(mode_of(folder / "script"), 0755);
  files::write_file(folder / "script", "", perms{0660});
  EXPECT_EQ(mode_of(folder / "script"), 0640);
}

TEST_F(Output, AFolderNeverExceedsItsPermissions) {
  files::OutputDirectory output(folder / "new", perms{0750});
  EXPECT_EQ(mode_of(files::read_folder(folder).at(0)), 0700);
  output.folder("read-only", perms{0500});
  files::write_file(output.file("implied/a"), "");
  files::write_file(output.file("narrowed/a"), "");
  output.folder("narrowed", perms{0700});
  output.commit();
  EXPECT_EQ(files::read_folder(folder).size(), 1U);
  EXPECT_EQ(mode_of(folder / "new"), 0750);
  EXPECT_EQ(mode_of(folder / "new/read-only"), 0700);
  EXPECT_EQ(mode_of(folder / "new/implied"), 0750);
  EXPECT_EQ(mode_of(folder / "new/narrowed"), 0700);
}

TEST_F(Output, LinksAreKeptOrRemovedButNeverFollowed) {
  const files::Path outside = folder / "outside";
  std::filesystem::create_directory(outside);
  files::write_file(outside / "kept", "");
  for (const bool commits : {false, true}) {
    {
      files::OutputDirectory output(folder / "new");
      output.link("sub/link", outside);
      output.link("dangling", "../gone");
      for (const char* path : {"sub/link/a", "sub/link/kept", "../a", "/a"}) {
        EXPECT_REFUSED(output.file(path), invalid_file, "is no file inside this folder");
      }
      if (commits) output.commit();
    }
    EXPECT_EQ(files::read_folder(folder).size(), commits ? 2U : 1U);
    EXPECT_EQ(files::read_folder(outside).size(), 1U);
  }
  EXPECT_EQ(std::filesystem::read_symlink(folder / "new/dangling"), "../gone");
}

TEST_F(Output, AFolderThatWasTakenMeanwhileIsLeftAlone) {
  std::filesystem::create_directory(folder / "was-empty");
  for (const char* name : {"was-missing", "was-empty"}) {
    {
      files::OutputDirectory output(folder / name);
      files::write_file(output.file("ours"), "");
      std::filesystem::create_directory(folder / name);
      files::write_file(folder / name / "theirs", "");
      EXPECT_REFUSED(output.commit(), invalid_file, "not empty");
    }
    ASSERT_EQ(files::read_folder(folder / name).size(), 1U);
    EXPECT_TRUE(files::may_exist(folder / name / "theirs"));
  }
  EXPECT_EQ(files::read_folder(folder).size(), 2U);
}

TEST_F(Output, ListingAndContainment) {
  for (const char* name : {"b", "a", "ab"}) files::write_file(folder / name, "");
  std::filesystem::create_directory_symlink(".", folder / "self");
  EXPECT_EQ(files::read_folder(folder).at(1).path(), folder / "ab");
  EXPECT_REFUSED(files::read_folder(folder, 3), invalid_file, "past the limit of 3 files");

  const files::Path real = files::real_path(folder / "self/");
  EXPECT_TRUE(files::is_within(files::real_path(folder / "new/file"), real));
  EXPECT_FALSE(files::is_within(files::real_path(folder / "self/.."), real));
  EXPECT_FALSE(files::is_within(real / "ab", real / "a"));
}

}  // namespace
}  // namespace linsparse::test
