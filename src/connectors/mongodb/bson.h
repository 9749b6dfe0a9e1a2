// BSON as bytes: a view of one value (Element), a buffer to encode rows into (Buffer), and an owned
// value to compose commands from (Bson). Unlike libbson's, they expose each value's own bytes, so
// that values are compared and passed on without being decoded.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

namespace rowtide::mongodb {

static_assert(std::endian::native == std::endian::little, "BSON is little-endian");

inline constexpr std::size_t kMaxDocumentBytes = std::size_t{16} * 1024 * 1024;
inline constexpr std::string_view kId = "_id";

// The types' numbers in the BSON specification.
enum class Tag : std::uint8_t {
  Missing = 0,
  Double,
  String,
  Document,
  Array,
  Binary,
  Undefined,
  ObjectId,
  Bool,
  Date,
  Null,
  Regex,
  DbPointer,
  Code,
  Symbol,
  CodeWithScope,
  Int32,
  Timestamp,
  Int64,
  Decimal,
  MaxKey = 127,
  MinKey = 255,
};

enum class Subtype : std::uint8_t { Generic = 0, OldBinary = 2, OldUuid = 3, Uuid = 4 };

// One value in bytes that a server or this connector made. Tag::Missing if there is none.
struct Element {
  class Iterator;

  Tag tag = Tag::Missing;
  std::string_view name;
  std::string_view bytes;

  static Element document(std::string_view bytes) { return {Tag::Document, {}, bytes}; }

  explicit operator bool() const { return tag != Tag::Missing; }
  bool is_container() const { return tag == Tag::Document || tag == Tag::Array; }
  bool same_as(const Element& other) const { return tag == other.tag && bytes == other.bytes; }

  template <typename T>
  T as() const {
    T value;
    std::memcpy(&value, bytes.data(), sizeof value);
    return value;
  }

  // Of a number other than a decimal, a bool, a date or a timestamp; else 0.
  std::int64_t integer() const;

  // Of a string, a symbol or code; else empty.
  std::string_view text() const;

  // Of a binary value.
  Subtype subtype() const { return static_cast<Subtype>(bytes[4]); }
  std::string_view payload() const;

  // The members of a document or an array; other values have none.
  Iterator begin() const;
  static std::nullptr_t end() { return nullptr; }
  Element first() const;
  Element operator[](std::string_view member) const;
};

class Element::Iterator {
 public:
  explicit Iterator(std::string_view members = {}) : rest_(members) { ++*this; }

  const Element& operator*() const { return current_; }
  const Element* operator->() const { return &current_; }
  bool operator==(std::nullptr_t) const { return !current_; }
  Iterator& operator++();

 private:
  std::string_view rest_;
  Element current_;
};

// Growing bytes, with appends that compile to a comparison and a store.
class Buffer {
 public:
  std::size_t size() const { return size_; }
  std::string_view view(std::size_t from = 0) const { return {store_.data() + from, size_ - from}; }
  void truncate(std::size_t size) { size_ = size; }

  void append(std::string_view bytes) {
    if (!bytes.empty()) {
      std::memcpy(extend(bytes.size()), bytes.data(), bytes.size());
    }
  }

  template <typename T>
  void put(T value) {
    std::memcpy(extend(sizeof value), &value, sizeof value);
  }

  template <typename T>
  void patch(std::size_t at, T value) {
    std::memcpy(store_.data() + at, &value, sizeof value);
  }

  // Starts a member and returns where its tag is, for patch().
  std::size_t member(std::string_view name, Tag tag = Tag::Missing) {
    const std::size_t at = size_;
    put(tag);
    append(name);
    put('\0');
    return at;
  }
  std::size_t item(std::size_t index, Tag tag = Tag::Missing);

  void copy(std::string_view name, const Element& value) {
    member(name, value.tag);
    append(value.bytes);
  }

  // These write a value and return its tag.
  Tag string(std::string_view text);
  Tag binary(std::string_view payload, Subtype subtype);

  // Around the members of a document or an array.
  std::size_t open() {
    put(std::int32_t{0});
    return size_ - sizeof(std::int32_t);
  }
  void close(std::size_t opened) {
    put('\0');
    patch(opened, static_cast<std::int32_t>(size_ - opened));
  }

 private:
  char* extend(std::size_t more) {
    if (size_ + more > store_.size()) {
      grow(more);
    }
    size_ += more;
    return store_.data() + size_ - more;
  }

  void grow(std::size_t more);

  std::string store_;
  std::size_t size_ = 0;
};

// Missing by default. add() and push() leave a missing value out, so optional parts need no branch.
class Bson {
 public:
  Bson() = default;
  Bson(Tag tag, Buffer bytes) : tag_(tag), bytes_(std::move(bytes)) {}

  // NOLINTBEGIN(*-explicit-*): commands are written as literals
  Bson(const Element& value) : tag_(value.tag) { bytes_.append(value.bytes); }
  Bson(bool value) : Bson(of(Tag::Bool, value)) {}
  Bson(int value) : Bson(of(Tag::Int32, value)) {}
  Bson(std::int64_t value) : Bson(of(Tag::Int64, value)) {}
  Bson(double value) : Bson(of(Tag::Double, value)) {}
  Bson(std::nullptr_t) : tag_(Tag::Null) {}
  Bson(std::string_view text) { tag_ = bytes_.string(text); }
  Bson(const std::string& text) : Bson(std::string_view(text)) {}
  Bson(const char* text) : Bson(std::string_view(text)) {}
  // NOLINTEND(*-explicit-*)

  template <typename T>
  static Bson of(Tag tag, T value) {
    Buffer bytes;
    bytes.put(value);
    return {tag, std::move(bytes)};
  }

  Element view() const { return {tag_, {}, bytes_.view()}; }
  explicit operator bool() const { return tag_ != Tag::Missing; }
  std::size_t size() const { return bytes_.size(); }
  bool has_members() const { return static_cast<bool>(view().first()); }

  // For a document.
  Bson& add(std::string_view name, const Element& value);
  Bson& add(std::string_view name, const Bson& value) { return add(name, value.view()); }

  // For an array that began as list().
  Bson& push(const Element& value);
  Bson& push(const Bson& value) { return push(value.view()); }
  Bson& push_all(const Bson& values);

 private:
  Tag tag_ = Tag::Missing;
  Buffer bytes_;
  std::size_t items_ = 0;
};

Bson doc(std::initializer_list<std::pair<std::string_view, Bson>> members = {});
Bson doc(std::string_view name, const Bson& value);
Bson list(std::initializer_list<Bson> items = {});

// Bytes that are equal for two `_id`s when the server takes them for one, but for decimals.
std::string identity_of(const Element& id);

// True if a query or an update reads this name as one field, rather than as a path or an operator.
bool is_plain_name(std::string_view name);

// Aggregation expressions for a top-level field of any name, and for a constant.
Bson field(std::string_view name);
Bson literal(const Bson& value);

}  // namespace rowtide::mongodb
