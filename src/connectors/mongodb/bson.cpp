#include "connectors/mongodb/bson.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "core/error.h"

namespace rowtide::mongodb {
namespace {

constexpr std::size_t kLengthBytes = 4;

[[noreturn]] void malformed() {
  throw Error(ErrorKind::Failed, "MongoDB sent a document that is not valid BSON",
              "Run db.COLLECTION.validate() to find the damaged document.");
}

std::size_t length_at(std::string_view bytes, std::size_t least) {
  const std::size_t length =
      bytes.size() < kLengthBytes ? 0 : Element::document(bytes).as<std::uint32_t>();
  if (length < least) {
    malformed();
  }
  return length;
}

std::size_t value_size(Tag tag, std::string_view bytes) {
  switch (tag) {
    case Tag::Bool:
      return 1;
    case Tag::Int32:
      return 4;
    case Tag::Double:
    case Tag::Date:
    case Tag::Timestamp:
    case Tag::Int64:
      return 8;
    case Tag::ObjectId:
      return 12;
    case Tag::Decimal:
      return 16;
    case Tag::String:
    case Tag::Code:
    case Tag::Symbol:
      return kLengthBytes + length_at(bytes, 1);
    case Tag::Document:
    case Tag::Array:
    case Tag::CodeWithScope:
      return length_at(bytes, kLengthBytes + 1);
    case Tag::Binary:
      return kLengthBytes + 1 + length_at(bytes, 0);
    case Tag::DbPointer:
      return kLengthBytes + length_at(bytes, 1) + 12;
    case Tag::Regex:
      return bytes.find('\0', bytes.find('\0') + 1) + 1;
    case Tag::Null:
    case Tag::Undefined:
    case Tag::MinKey:
    case Tag::MaxKey:
      return 0;
    default:
      malformed();
  }
}

bool is_whole_number(const Element& value) {
  if (value.tag != Tag::Double) {
    return value.tag == Tag::Int32 || value.tag == Tag::Int64;
  }
  const auto real = value.as<double>();
  return std::abs(real) < 0x1p63 && std::trunc(real) == real;
}

void append_identity(std::string& out, const Element& value) {
  if (is_whole_number(value)) {
    const auto number = std::bit_cast<std::array<char, 8>>(value.integer());
    out += static_cast<char>(Tag::Int64);
    out.append(number.data(), number.size());
    return;
  }
  out += static_cast<char>(value.tag);
  if (!value.is_container()) {
    out += value.bytes;
    return;
  }
  for (const Element& member : value) {
    append_identity(out, member);
    out.append(member.name) += '\0';
  }
  out += '\0';
}

Bson empty_container(Tag tag) {
  Buffer bytes;
  bytes.close(bytes.open());
  return {tag, std::move(bytes)};
}

}  // namespace

Element::Iterator& Element::Iterator::operator++() {
  if (rest_.empty()) {
    current_ = {};
    return *this;
  }
  const std::size_t name_end = rest_.find('\0', 1);
  if (name_end == std::string_view::npos) {
    malformed();
  }
  current_.tag = static_cast<Tag>(rest_[0]);
  current_.name = {rest_.data() + 1, name_end - 1};
  rest_.remove_prefix(name_end + 1);
  const std::size_t size = value_size(current_.tag, rest_);
  if (size > rest_.size()) {
    malformed();
  }
  current_.bytes = {rest_.data(), size};
  rest_.remove_prefix(size);
  return *this;
}

std::int64_t Element::integer() const {
  switch (tag) {
    case Tag::Bool:
      return bytes[0] != 0 ? 1 : 0;
    case Tag::Int32:
      return as<std::int32_t>();
    case Tag::Int64:
    case Tag::Date:
    case Tag::Timestamp:
      return as<std::int64_t>();
    case Tag::Double:
      return std::abs(as<double>()) < 0x1p63 ? static_cast<std::int64_t>(as<double>()) : 0;
    default:
      return 0;
  }
}

std::string_view Element::text() const {
  const bool textual = tag == Tag::String || tag == Tag::Symbol || tag == Tag::Code;
  return textual ? bytes.substr(kLengthBytes, bytes.size() - kLengthBytes - 1) : "";
}

std::string_view Element::payload() const {
  const std::size_t header = kLengthBytes + 1 + (subtype() == Subtype::OldBinary ? 4 : 0);
  return bytes.substr(std::min(header, bytes.size()));
}

Element::Iterator Element::begin() const {
  return Iterator(is_container() ? bytes.substr(kLengthBytes, bytes.size() - kLengthBytes - 1)
                                 : std::string_view());
}

Element Element::first() const {
  return *begin();
}

Element Element::operator[](std::string_view member) const {
  for (const Element& candidate : *this) {
    if (candidate.name == member) {
      return candidate;
    }
  }
  return {};
}

std::size_t Buffer::item(std::size_t index, Tag tag) {
  std::array<char, 20> digits{};
  const char* end = std::to_chars(digits.begin(), digits.end(), index).ptr;
  return member({digits.data(), end}, tag);
}

Tag Buffer::string(std::string_view text) {
  put(static_cast<std::int32_t>(text.size() + 1));
  append(text);
  put('\0');
  return Tag::String;
}

Tag Buffer::binary(std::string_view payload, Subtype subtype) {
  put(static_cast<std::int32_t>(payload.size()));
  put(subtype);
  append(payload);
  return Tag::Binary;
}

// Resizing touches the memory, so it goes only a little past the need; the capacity doubles.
void Buffer::grow(std::size_t more) {
  store_.resize(size_ + more + std::min<std::size_t>(size_, 65'536));
}

Bson& Bson::add(std::string_view name, const Element& value) {
  if (value) {
    bytes_.truncate(bytes_.size() - 1);
    bytes_.copy(name, value);
    bytes_.close(0);
  }
  return *this;
}

Bson& Bson::push(const Element& value) {
  return value ? add(std::to_string(items_++), value) : *this;
}

Bson& Bson::push_all(const Bson& values) {
  for (const Element& value : values.view()) {
    push(value);
  }
  return *this;
}

Bson doc(std::initializer_list<std::pair<std::string_view, Bson>> members) {
  Bson result = empty_container(Tag::Document);
  for (const auto& [name, value] : members) {
    result.add(name, value);
  }
  return result;
}

Bson doc(std::string_view name, const Bson& value) {
  Bson result = empty_container(Tag::Document);
  result.add(name, value);
  return result;
}

Bson list(std::initializer_list<Bson> items) {
  Bson result = empty_container(Tag::Array);
  for (const Bson& item : items) {
    result.push(item);
  }
  return result;
}

std::string identity_of(const Element& id) {
  std::string identity;
  append_identity(identity, id);
  return identity;
}

bool is_plain_name(std::string_view name) {
  return !name.empty() && name[0] != '$' && name.find('.') == std::string_view::npos;
}

Bson field(std::string_view name) {
  return is_plain_name(name) ? Bson("$" + std::string(name)) : doc("$getField", literal(name));
}

Bson literal(const Bson& value) {
  return doc("$literal", value);
}

}  // namespace rowtide::mongodb
