#include <bson/bson.h>
#include <simdjson.h>

#include <array>
#include <charconv>
#include <cmath>
#include <memory>

#include "connectors/mongodb/decimal.h"
#include "connectors/mongodb/json.h"
#include "core/error.h"

namespace rowtide::mongodb {
namespace {

namespace ondemand = simdjson::ondemand;

// The server stores 180 levels, of which the document and a composite `_id` take two.
constexpr int kMaxDepth = 178;
constexpr std::size_t kAlwaysExactDigits = 15;
constexpr std::size_t kLargeJsonBytes = std::size_t{256} * 1024;

[[noreturn]] void refuse(const std::string& what) {
  throw Error(ErrorKind::BadRow, "a JSON value " + what,
              "Store that column as text, with `types: {COLUMN: string}`.");
}

std::string significant_digits(std::string_view number) {
  std::string digits(number.substr(0, number.find_first_of("eE")));
  std::erase_if(digits, [](char c) { return c == '-' || c == '.'; });
  digits.erase(0, digits.find_first_not_of('0'));
  digits.erase(digits.find_last_not_of('0') + 1);
  return digits;
}

bool spells(double real, std::string_view number) {
  if (number.size() <= kAlwaysExactDigits && std::isnormal(real)) {
    return true;
  }
  std::array<char, 32> shortest{};
  const char* end =
      std::to_chars(shortest.begin(), shortest.end(), real, std::chars_format::scientific).ptr;
  return significant_digits({shortest.data(), end}) == significant_digits(number);
}

Tag put_number(Buffer& out, std::string_view number) {
  number = number.substr(0, number.find_first_of(" \t\r\n"));
  std::int64_t whole = 0;
  const auto [whole_end, whole_error] = std::from_chars(number.begin(), number.end(), whole);
  if (whole_end == number.end() && whole_error == std::errc()) {
    if (std::in_range<std::int32_t>(whole)) {
      out.put(static_cast<std::int32_t>(whole));
      return Tag::Int32;
    }
    out.put(whole);
    return Tag::Int64;
  }
  double real = 0;
  const auto [real_end, real_error] = std::from_chars(number.begin(), number.end(), real);
  if (real_end != number.end()) {
    refuse("is not valid");
  }
  if (whole_end != number.end() && real_error == std::errc() && spells(real, number)) {
    out.put(real);
    return Tag::Double;
  }
  return put_decimal(out, number);
}

Tag put_value(Buffer& out, ondemand::value value, int depth);

Tag put_object(Buffer& out, ondemand::object object, int depth) {
  const std::size_t opened = out.open();
  for (auto member : object) {
    const std::string_view name = member.unescaped_key();
    if (name.find('\0') != std::string_view::npos) {
      refuse("has U+0000 in a member's name, which BSON cannot hold");
    }
    const std::size_t tag = out.member(name);
    out.patch(tag, put_value(out, member.value(), depth));
  }
  out.close(opened);
  return Tag::Document;
}

Tag put_array(Buffer& out, ondemand::array array, int depth) {
  const std::size_t opened = out.open();
  std::size_t index = 0;
  for (auto item : array) {
    const std::size_t tag = out.item(index++);
    out.patch(tag, put_value(out, item.value(), depth));
  }
  out.close(opened);
  return Tag::Array;
}

Tag put_value(Buffer& out, ondemand::value value, int depth) {
  if (depth > kMaxDepth) {
    refuse("is nested deeper than the 178 levels that MongoDB stores");
  }
  switch (value.type()) {
    case ondemand::json_type::object:
      return put_object(out, value.get_object(), depth + 1);
    case ondemand::json_type::array:
      return put_array(out, value.get_array(), depth + 1);
    case ondemand::json_type::number:
      return put_number(out, value.raw_json_token());
    case ondemand::json_type::string:
      return out.string(value.get_string());
    case ondemand::json_type::boolean:
      out.put(value.get_bool().value());
      return Tag::Bool;
    default:
      return depth == 0 ? Tag::Undefined : Tag::Null;
  }
}

struct Parser {
  ondemand::parser parser;
  std::string padded;

  // The brackets let a lone scalar take the same path as a member.
  Tag put(Buffer& out, std::string_view json) {
    padded.assign("[").append(json).append("]").append(simdjson::SIMDJSON_PADDING, ' ');
    try {
      ondemand::document wrapper = parser.iterate(padded.data(), json.size() + 2, padded.size());
      return put_value(out, wrapper.at(0), 0);
    } catch (const simdjson::simdjson_error&) {
      refuse("is not valid, or holds text that is not Unicode");
    }
  }
};

}  // namespace

Tag put_json(Buffer& out, std::string_view json) {
  if (json.size() > kLargeJsonBytes) {
    return Parser().put(out, json);  // Its memory is several times the text's, so it is not kept.
  }
  thread_local Parser parser;
  return parser.put(out, json);
}

Bson parse_extended_json(std::string_view json, std::string* why) {
  const std::string wrapped = "{\"\":" + std::string(json) + "}";
  bson_error_t error{};
  const std::unique_ptr<bson_json_reader_t, void (*)(bson_json_reader_t*)> reader(
      bson_json_data_reader_new(false, wrapped.size()), bson_json_reader_destroy);
  bson_json_data_reader_ingest(reader.get(), reinterpret_cast<const std::uint8_t*>(wrapped.data()),
                               wrapped.size());
  const std::unique_ptr<_bson_t, void (*)(_bson_t*)> parsed(bson_new(), bson_destroy);
  const std::unique_ptr<_bson_t, void (*)(_bson_t*)> surplus(bson_new(), bson_destroy);
  if (bson_json_reader_read(reader.get(), parsed.get(), &error) == 1 &&
      bson_json_reader_read(reader.get(), surplus.get(), &error) == 0 &&
      bson_count_keys(parsed.get()) == 1) {
    const auto* bytes = reinterpret_cast<const char*>(bson_get_data(parsed.get()));
    return Element::document({bytes, parsed->len}).first();
  }
  if (why != nullptr) {
    *why = error.code == 0 ? "there is more after its end" : &error.message[0];
  }
  return {};
}

}  // namespace rowtide::mongodb
