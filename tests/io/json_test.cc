#include <cmath>
#include <string>

#include "io/formats/json_document.h"
#include "support/testing.h"

namespace linsparse::test {
namespace {

std::string rewritten(const std::string& json) {
  return files::json_text(files::parse_json_document(json, "a.json"));
}

TEST(Json, KeepsKeyOrderTextAndSpecialNumbers) {
  const std::string json = R"({
  "z": {
    "名": "权重\u009b\u202e\n\u0000\\x41",
    "a": []
  },
  "a": [
    NaN,
    Infinity,
    -Infinity,
    -0.0,
    1.0,
    -9223372036854775808,
    18446744073709551615,
    1000000000000000019884624838657,
    null
  ]
}
)";
  EXPECT_EQ(rewritten(json), json);
  EXPECT_EQ(rewritten("\xef\xbb\xbf\r\n\"\\u6743\\ud83d\\ude00\"\r\n"), "\"权😀\"\n");
}

TEST(Json, ReadsAndWritesTheNearestDouble) {
  const std::pair<const char*, double> numbers[] = {
      {"1e-06", 1e-06},
      {"0.9868011474609375", 0.9868011474609375},
      {"2.2250738585072011e-308", 2.2250738585072011e-308},
      {"1.7976931348623157e308", 1.7976931348623157e308},
      {"5e-324", 5e-324},
      {"1e-99999999999999999999", 0},
      {"0.000000000000000000000000001e-214748363", 0}};
  for (const auto& [json, value] : numbers) {
    EXPECT_EQ(files::parse_json_document(json, "a.json").GetDouble(), value) << json;
    EXPECT_EQ(files::parse_json_document(rewritten(json), "a.json").GetDouble(), value) << json;
  }
}

TEST(Json, RefusesWithThePlace) {
  const std::pair<std::string, const char*> faults[] = {
      {"", "expected JSON"},
      {"{\n \"a\": tru}", "line 2, column 10"},
      {"1e99999999999999999999", "too big"},
      {"\"\xc0\x80\"", "Invalid encoding"},
      {"\"\xe6", "Invalid encoding"},
      {R"("\udc00")", "surrogate"},
      {{"\xff\xfe{\0}\0", 6}, "expected JSON in UTF-8"},
      {{"{}\0{}", 5}, "must not be followed"},
      {R"([{"a": 1, "b": 2, "\u0061": 3}])", "the key \"a\" appears twice"},
      {std::string(65, '[') + std::string(65, ']'), "limit of 64 levels"}};
  for (const auto& fault : faults) {
    const auto error = error_of([&] { rewritten(fault.first); });
    ASSERT_TRUE(is_error(error, Status::invalid_file, fault.second)) << fault.first;
    EXPECT_EQ(error->file(), "a.json");
  }
}

TEST(Json, WritesInvalidUtf8AsAReplacementCharacter) {
  EXPECT_EQ(files::json_text(rapidjson::Value("\xff"
                                              "12\xe6")),
            "\"\uFFFD12\uFFFD\"\n");
}

}  // namespace
}  // namespace linsparse::test
