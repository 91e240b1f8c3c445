// Writes a case folder through linsparse::files, and reruns it from its files.
#include <linsparse/files.h>
#include <linsparse/linsparse.h>

#include <cstdio>
#include <filesystem>

int main() try {
  using namespace linsparse;
  const files::Path folder = "consumer_cases";
  const Case inputs = random_case({4, 320}, 128);
  files::write_cases(folder, {inputs});
  const files::Tensor output = files::load_case(folder / inputs.name).run();
  std::filesystem::remove_all(folder);
  return same_bits(output.matrix<Half>("output"), inputs.expected()) ? 0 : 1;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 2;
}
