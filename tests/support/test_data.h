// Reading the optional test vectors that LINSPARSE_TEST_DATA points to.
#pragma once

#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>
#include <sstream>
#include <string>
#include <vector>

#include "linsparse/matrix.h"

#define SKIP_WITHOUT_TEST_DATA()                                                    \
  if (const char* folder = std::getenv("LINSPARSE_TEST_DATA"); !folder || !*folder) \
  GTEST_SKIP() << "LINSPARSE_TEST_DATA is not set"

namespace linsparse::test {

inline std::string vectors_path(const std::string& name) {
  return std::string(std::getenv("LINSPARSE_TEST_DATA")) + "/vectors/" + name;
}

inline std::vector<std::string> split(const std::string& line, char separator) {
  std::vector<std::string> fields;
  std::istringstream stream(line);
  for (std::string field; std::getline(stream, field, separator);) fields.push_back(field);
  return fields;
}

using CsvRow = std::map<std::string, std::string>;

inline std::vector<CsvRow> read_csv(const std::string& name) {
  std::ifstream file(vectors_path(name));
  std::string line;
  const auto next_fields = [&] { return split(line.substr(0, line.find('\r')), ','); };
  std::getline(file, line);
  const std::vector<std::string> header = next_fields();
  std::vector<CsvRow> rows;
  while (std::getline(file, line)) {
    std::vector<std::string> fields = next_fields();
    fields.resize(header.size());
    CsvRow& row = rows.emplace_back();
    for (std::size_t i = 0; i < header.size(); ++i) row[header[i]] = fields[i];
  }
  return rows;
}

/// A plain `.npy` file as a matrix whose columns are its last dimension. The library's tests do
/// without the tools' reader, so that they cross-compile alone.
template <class T>
Matrix<T> read_npy(const std::string& name) {
  std::ifstream file(vectors_path(name), std::ios::binary);
  std::ostringstream content;
  content << file.rdbuf();
  const std::string bytes = content.str();
  const std::size_t shape_end = bytes.find_last_of("0123456789", bytes.find(')', 10));
  const Index cols = std::stol(bytes.substr(bytes.find_last_of("( ", shape_end) + 1, 20));
  const std::size_t start = bytes.find('\n', shape_end) + 1;
  Matrix<T> values((bytes.size() - start) / sizeof(T) / cols, cols);
  std::memcpy(static_cast<void*>(values.data()), bytes.data() + start, bytes.size() - start);
  return values;
}

}  // namespace linsparse::test
