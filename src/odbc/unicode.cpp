#include "odbc/unicode.h"

#include <unicode/ustring.h>

#include <bit>
#include <cstdint>

namespace rowtide::odbc {
namespace {

constexpr UChar32 kReplacement = 0xFFFD;
constexpr std::size_t kMostBytesPerUnit = 3;

std::int32_t length_of(std::size_t size) {
  return static_cast<std::int32_t>(size);
}

// Without `substitute` (U_SENTINEL), half a pair fails.
std::optional<std::size_t> write_utf8(std::u16string_view text, char* out, UChar32 substitute) {
  std::int32_t size = 0;
  UErrorCode status = U_ZERO_ERROR;
  u_strToUTF8WithSub(out, length_of(text.size() * kMostBytesPerUnit), &size, text.data(),
                     length_of(text.size()), substitute, nullptr, &status);
  return U_FAILURE(status) != 0 ? std::nullopt : std::optional<std::size_t>(size);
}

}  // namespace

std::size_t write_utf16(std::string_view text, char16_t* out) {
  std::int32_t units = 0;
  UErrorCode status = U_ZERO_ERROR;
  u_strFromUTF8WithSub(out, length_of(text.size()), &units, text.data(), length_of(text.size()),
                       kReplacement, nullptr, &status);
  return static_cast<std::size_t>(units);
}

std::u16string to_utf16(std::string_view text) {
  std::u16string wide(text.size(), u'\0');
  wide.resize(write_utf16(text, wide.data()));
  return wide;
}

std::optional<std::string_view> to_utf8(std::u16string_view text, Arena& arena) {
  char* out = arena.allocate(text.size() * kMostBytesPerUnit);
  const std::optional<std::size_t> size = write_utf8(text, out, U_SENTINEL);
  return size ? std::optional(std::string_view(out, *size)) : std::nullopt;
}

std::string to_utf8(std::u16string_view text) {
  std::string narrow(text.size() * kMostBytesPerUnit, '\0');
  narrow.resize(write_utf8(text, narrow.data(), kReplacement).value_or(0));
  return narrow;
}

Characters new_characters(const Batch& rows, std::size_t column, const Characters& known) {
  Characters found;
  for (std::size_t row = 0; row < rows.rows(); ++row) {
    const Cell& cell = rows.row(row)[column];
    const std::string_view text = cell.is_null() ? "" : cell.bytes();
    for (std::size_t at = 0; at < text.size(); ++at) {
      const int size = std::countl_one(static_cast<unsigned char>(text[at]));
      if (size > 1 && !known.contains(text.substr(at, size))) {
        found.emplace(text.substr(at, size));
      }
    }
  }
  return found;
}

}  // namespace rowtide::odbc
