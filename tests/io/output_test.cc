#include "io/output.h"

#include <sys/stat.h>

#include "io/folders.h"
#include "io/scratch_folder.h"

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
  files::OutputFile file(folder_ / "a", perms{0400});
  EXPECT_EQ(mode_of(files::read_folder(folder_).at(0)), 0400);
  file.write("secret");
  file.commit();
  EXPECT_EQ(mode_of(folder_ / "a"), 0400);

  files::write_file(folder_ / "script", "", perms::all);
  EXPECT_EQ(mode_of(folder_ / "script"), 0755);
  files::write_file(folder_ / "script", "");
  EXPECT_EQ(mode_of(folder_ / "script"), 0755);
  files::write_file(folder_ / "script", "", perms{0660});
  EXPECT_EQ(mode_of(folder_ / "script"), 0640);
}

TEST_F(Output, AFolderNeverExceedsItsPermissions) {
  files::OutputDirectory output(folder_ / "new", perms{0750});
  EXPECT_EQ(mode_of(files::read_folder(folder_).at(0)), 0700);
  output.folder("read-only", perms{0500});
  files::write_file(output.file("implied/a"), "");
  files::write_file(output.file("narrowed/a"), "");
  output.folder("narrowed", perms{0700});
  output.commit();
  EXPECT_EQ(files::read_folder(folder_).size(), 1U);
  EXPECT_EQ(mode_of(folder_ / "new"), 0750);
  EXPECT_EQ(mode_of(folder_ / "new/read-only"), 0500);
  EXPECT_EQ(mode_of(folder_ / "new/implied"), 0750);
  EXPECT_EQ(mode_of(folder_ / "new/narrowed"), 0700);
}

TEST_F(Output, LinksAreKeptOrRemovedButNeverFollowed) {
  const files::Path outside = folder_ / "outside";
  std::filesystem::create_directory(outside);
  files::write_file(outside / "kept", "");
  for (const bool commits : {false, true}) {
    {
      files::OutputDirectory output(folder_ / "new");
      output.link("sub/link", outside);
      output.link("dangling", "../gone");
      for (const char* path : {"sub/link/a", "sub/link/kept", "../a", "/a"}) {
        EXPECT_REFUSED(output.file(path), invalid_file, "is no file inside this folder");
      }
      if (commits) output.commit();
    }
    EXPECT_EQ(files::read_folder(folder_).size(), commits ? 2U : 1U);
    EXPECT_EQ(files::read_folder(outside).size(), 1U);
  }
  EXPECT_EQ(std::filesystem::read_symlink(folder_ / "new/dangling"), "../gone");
}

TEST_F(Output, ListingAndContainment) {
  for (const char* name : {"b", "a", "ab"}) files::write_file(folder_ / name, "");
  std::filesystem::create_directory_symlink(".", folder_ / "self");
  EXPECT_EQ(files::read_folder(folder_).at(1).path(), folder_ / "ab");
  EXPECT_REFUSED(files::read_folder(folder_, 3), invalid_file, "past the limit of 3 files");

  const files::Path real = files::real_path(folder_ / "self/");
  EXPECT_TRUE(files::is_within(files::real_path(folder_ / "new/file"), real));
  EXPECT_FALSE(files::is_within(files::real_path(folder_ / "self/.."), real));
  EXPECT_FALSE(files::is_within(real / "ab", real / "a"));
}

}  // namespace
}  // namespace linsparse::test
