#include "io/json.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>
#include <vector>

#include "io/input.h"
#include "io/json_document.h"
#include "io/scan.h"
#include "linsparse/printable.h"
#include "support/text.h"

namespace linsparse::files {
namespace {

constexpr Index kRootPlace = -1;

// A member's entry in a file's KeyOrder: its key or position, under its parent's place. The same
// key may stand early in one object and late in another.
std::string member_id(Index parent_place, const std::string& key) {
  return std::to_string(parent_place) + '\0' + key;
}

// Builds the value from nlohmann's events, so that limits apply before memory is spent. Its own
// callback parser could do that too, but takes quadratic time over an object of objects.
class Builder final : public nlohmann::json_sax<Json> {
 public:
  Builder(Json& root, std::string_view name, KeyOrder* order)
      : next_(&root), name_(name), order_(order) {}

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(number_integer_t value) override { return add(value); }
  bool number_unsigned(number_unsigned_t value) override { return add(value); }
  bool number_float(number_float_t value, const string_t&) override { return add(value); }
  bool string(string_t& value) override { return add(value); }
  bool binary(binary_t&) override { return false; }
  bool start_object(std::size_t) override { return open(Json::value_t::object); }
  bool start_array(std::size_t) override { return open(Json::value_t::array); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(string_t& key) override {
    const auto [member, is_new] = open_.back().value->get_ref<Json::object_t&>().try_emplace(key);
    if (!is_new)
      fail(Status::invalid_file, "{}: the key \"{}\" appears twice", name_, excerpt(key));
    record(key);
    next_ = &member->second;
    return true;
  }

  bool parse_error(std::size_t, const std::string&, const Json::exception& error) override {
    std::string_view reason = error.what();
    take_until(reason, " ");  // The exception's class and number.
    fail(Status::invalid_file, "{}: expected JSON in UTF-8: {}", name_, excerpt(reason));
  }

 private:
  struct Container {
    Json* value;
    Index place;
  };

  void record(const std::string& key) {
    if (order_ == nullptr) return;
    next_place_ = static_cast<Index>(order_->size());
    order_->emplace(member_id(open_.back().place, key), next_place_);
  }
  bool add(Json value) {
    if (++count_ > kMaxJsonValues) {
      fail(Status::invalid_file, "{}: JSON is past the limit of {} values", name_, kMaxJsonValues);
    }
    if (!open_.empty() && open_.back().value->is_array()) {
      record(std::to_string(open_.back().value->size()));
      next_ = &open_.back().value->emplace_back();
    }
    *next_ = std::move(value);
    return true;
  }
  bool open(Json::value_t kind) {
    if (open_.size() == kMaxJsonDepth) {
      fail(Status::invalid_file, "{}: JSON is nested past the limit of {} levels", name_,
           kMaxJsonDepth);
    }
    add(Json(kind));
    open_.push_back({next_, next_place_});
    return true;
  }
  bool close() {
    open_.pop_back();
    return true;
  }

  Json* next_;
  Index next_place_ = kRootPlace;
  std::string_view name_;
  KeyOrder* order_;
  std::vector<Container> open_;
  Index count_ = 0;
};

std::string one_line(const Json& json) {
  return printable(json.dump(-1, ' ', false, Json::error_handler_t::replace));
}

void append_json(const Json& json, const KeyOrder& order, Index own_place,
                 const std::string& indent, std::string& out) {
  if (!json.is_structured() || json.empty()) {
    out += one_line(json);
    return;
  }
  std::vector<std::pair<Index, Json::const_iterator>> members;
  for (auto member = json.begin(); member != json.end(); ++member) {
    const std::string key = json.is_object() ? member.key() : std::to_string(members.size());
    auto place = order.find(member_id(own_place, key));
    if (place == order.end() && json.is_object()) place = order.find(key);
    const auto unlisted = static_cast<Index>(order.size() + members.size());
    members.emplace_back(place == order.end() ? unlisted : place->second, member);
  }
  std::sort(members.begin(), members.end(),
            [](const auto& a, const auto& b) { return a.first < b.first; });

  const std::string deeper = indent + "  ";
  const char* separator = json.is_object() ? "{\n" : "[\n";
  for (const auto& [place, member] : members) {
    out += std::exchange(separator, ",\n") + deeper;
    if (json.is_object()) out += one_line(member.key()) + ": ";
    append_json(*member, order, place, deeper, out);
  }
  out += "\n" + indent + (json.is_object() ? "}" : "]");
}

}  // namespace

Json parse_json(std::string_view json, std::string_view name, KeyOrder* order) {
  if (json.size() > kMaxJsonBytes) {
    fail(Status::invalid_file, "{}: {} bytes of JSON are past the limit of {}", name, json.size(),
         kMaxJsonBytes);
  }
  Json root;
  Builder builder(root, name, order);
  Json::sax_parse(json.data(), json.data() + json.size(), &builder);
  return root;
}

Json read_json(const Path& path, KeyOrder* order) {
  const InputFile file(path);
  return parse_json(file.bytes().chars(), file.name(), order);
}

std::string format_json(const Json& json, const KeyOrder& order) {
  std::string out;
  append_json(json, order, kRootPlace, "", out);
  return out + "\n";
}

}  // namespace linsparse::files
