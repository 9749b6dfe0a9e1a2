// Between UTF-8 and the UTF-16 of ODBC's wide functions.
#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "core/batch.h"

namespace rowtide::odbc {

// `out` has room for as many units as `text` has bytes. Returns how many it wrote.
std::size_t write_utf16(std::string_view text, char16_t* out);
std::u16string to_utf16(std::string_view text);

// Nothing if `text` holds half of a surrogate pair.
std::optional<std::string_view> to_utf8(std::u16string_view text, Arena& arena);

// For names and messages: half of a surrogate pair becomes U+FFFD.
std::string to_utf8(std::u16string_view text);

using Characters = std::set<std::string, std::less<>>;

// Those of a column's characters beyond ASCII that are not yet `known`.
Characters new_characters(const Batch& rows, std::size_t column, const Characters& known);

}  // namespace rowtide::odbc
