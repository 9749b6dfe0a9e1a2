#include <bson/bson.h>

#include <array>
#include <charconv>
#include <cmath>
#include <memory>

#include "connectors/mongodb/decimal.h"
#include "connectors/mongodb/json.h"
#include "connectors/mongodb/values.h"
#include "core/convert.h"
#include "core/text.h"

namespace rowtide::mongodb {
namespace {

constexpr std::int64_t kMillisToYear10000 = 253'402'300'800'000;

void append_tagged(std::string& out, std::string_view tag, std::string_view text) {
  out.append("{\"").append(tag).append("\":\"").append(text).append("\"}");
}

void append_double(std::string& out, double real) {
  if (!std::isfinite(real)) {
    const char* infinity = real > 0 ? "Infinity" : "-Infinity";
    append_tagged(out, "$numberDouble", std::isnan(real) ? "NaN" : infinity);
    return;
  }
  const std::size_t start = out.size();
  append_text(out, Cell::of_float(real));
  if (out.find_first_of(".eE", start) == std::string::npos) {
    out += ".0";
  }
}

void append_decimal_number(std::string& out, const Element& value, Decimals decimals) {
  std::array<char, BSON_DECIMAL128_STRING> buffer{};
  const auto decimal = value.as<bson_decimal128_t>();
  bson_decimal128_to_string(&decimal, buffer.data());
  const std::string_view text = buffer.data();
  if (decimals == Decimals::Tagged || text.find_first_of("NI") != std::string_view::npos) {
    append_tagged(out, "$numberDecimal", text);
  } else {
    out += text;
  }
}

void append_date(std::string& out, std::int64_t millis) {
  if (millis >= 0 && millis < kMillisToYear10000) {
    append_tagged(out, "$date", to_text(instant_of_millis(millis)));
    return;
  }
  out += "{\"$date\":";
  append_tagged(out, "$numberLong", std::to_string(millis));
  out += '}';
}

// libbson spells the rare types. It is not used for all, since it prints 0.1 with 20 digits.
void append_by_driver(std::string& out, const Element& value) {
  const Bson wrapper = doc("", value);
  bson_t view;
  bson_init_static(&view, reinterpret_cast<const std::uint8_t*>(wrapper.view().bytes.data()),
                   wrapper.size());
  const std::unique_ptr<char, void (*)(void*)> json(bson_as_relaxed_extended_json(&view, nullptr),
                                                    bson_free);
  if (!json) {  // A pattern or code that is not UTF-8.
    append_json(out, Cell::of_bytes(Kind::Bytes, value.bytes));
    return;
  }
  std::string_view text = json.get();
  text = text.substr(0, text.rfind('}')).substr(text.find(':') + 1);
  bool quoted = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\\') {
      out += text[i++];
    } else if (text[i] == '"') {
      quoted = !quoted;
    } else if (text[i] == ' ' && !quoted) {
      continue;
    }
    out += text[i];
  }
}

void append_members(std::string& out, const Element& container, Decimals decimals) {
  const bool named = container.tag == Tag::Document;
  out += named ? '{' : '[';
  const std::size_t start = out.size();
  for (const Element& member : container) {
    if (out.size() > start) {
      out += ',';
    }
    if (named) {
      append_json(out, Cell::of_text(member.name));
      out += ':';
    }
    append_extended_json(out, member, decimals);
  }
  out += named ? '}' : ']';
}

}  // namespace

void append_extended_json(std::string& out, const Element& value, Decimals decimals) {
  switch (value.tag) {
    case Tag::Document:
    case Tag::Array:
      return append_members(out, value, decimals);
    case Tag::String:
      return append_json(out, Cell::of_text(value.text()));
    case Tag::Int32:
    case Tag::Int64:
      return append_text(out, Cell::of_int(value.integer()));
    case Tag::Bool:
      return append_text(out, Cell::of_bool(value.integer() != 0));
    case Tag::Double:
      return append_double(out, value.as<double>());
    case Tag::Decimal:
      return append_decimal_number(out, value, decimals);
    case Tag::Date:
      return append_date(out, value.integer());
    case Tag::ObjectId:
      out += R"({"$oid":")";
      append_hex(out, value.bytes);
      out += "\"}";
      return;
    case Tag::Null:
      out += "null";
      return;
    default:
      return append_by_driver(out, value);
  }
}

}  // namespace rowtide::mongodb
