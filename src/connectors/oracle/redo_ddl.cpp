#include "connectors/oracle/redo_ddl.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <string>

#include "core/text.h"

namespace rowtide::oracle {
namespace {

constexpr std::array<std::string_view, 13> kHarmless{"ALTER INDEX ",
                                                     "ANALYZE ",
                                                     "AUDIT ",
                                                     "COMMENT ",
                                                     "CREATE BITMAP INDEX ",
                                                     "CREATE INDEX ",
                                                     "CREATE TRIGGER ",
                                                     "CREATE OR REPLACE TRIGGER ",
                                                     "CREATE UNIQUE INDEX ",
                                                     "DROP INDEX ",
                                                     "GRANT ",
                                                     "NOAUDIT ",
                                                     "REVOKE "};

// After ALTER TABLE and its name.
constexpr std::array<std::string_view, 5> kHarmlessClauses{
    "ADD PARTITION ", "ADD SUBPARTITION ", "ADD SUPPLEMENTAL ", "ENABLE ", "DISABLE "};

std::size_t past(std::string_view text, std::string_view mark, std::size_t from) {
  const std::size_t found = text.find(mark, from);
  return found == std::string_view::npos ? text.size() : found + mark.size();
}

// In upper case, with one space after each word, no comments, and " for each quoted name.
std::string words_of(std::string_view text) {
  std::string words;
  while (!text.empty()) {
    std::size_t length = 1;
    char letter = std::isspace(static_cast<unsigned char>(text[0])) != 0 ? ' ' : text[0];
    if (text.starts_with("/*") || text.starts_with("--")) {
      length = past(text, letter == '/' ? "*/" : "\n", 2);
      letter = ' ';
    } else if (letter == '"') {
      length = past(text, "\"", 1);
    }
    if (letter != ' ' || !(words.empty() || words.back() == ' ')) {
      words += letter;
    }
    text.remove_prefix(length);
  }
  return upper(words) + ' ';
}

}  // namespace

DdlEffect effect_of_ddl(std::string_view statement) {
  constexpr std::string_view kAlter = "ALTER TABLE ";
  const std::string words = words_of(statement);
  std::string_view rest = words;
  const auto leads = [&](std::string_view start) { return rest.starts_with(start); };
  if (leads("TRUNCATE TABLE ")) {
    return DdlEffect::Truncate;
  }
  if (leads(kAlter)) {
    rest.remove_prefix(past(rest, " ", kAlter.size()));
    return std::ranges::any_of(kHarmlessClauses, leads) ? DdlEffect::None : DdlEffect::Unknown;
  }
  return std::ranges::any_of(kHarmless, leads) ? DdlEffect::None : DdlEffect::Unknown;
}

}  // namespace rowtide::oracle
