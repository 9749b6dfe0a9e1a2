// Takes apart the statements in LogMiner's SQL_REDO. It knows no table and no type.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace rowtide::oracle {

struct RedoValue {
  enum class Form : std::uint8_t {
    Null,
    Plain,    // A string, a bare number, or what a TO_ function was given.
    Quoted,   // A string with doubled quotes in it.
    Hex,      // What HEXTORAW was given.
    Unicode,  // UNISTR('...'), or several joined by ||, as written.
    Other,    // Such as EMPTY_CLOB() or Unsupported Type.
  };

  Form form = Form::Null;
  std::string_view text;
};

struct RedoTerm {
  std::string_view column;
  RedoValue value;
};

// Borrows from the text. Reused, it allocates only for a statement wider than any before.
struct RedoStatement {
  std::vector<RedoTerm> values;  // Inserted or set.
  std::vector<RedoTerm> where;   // Without the ROWID.
};

// Reads an insert, an update, a delete, or the block that selects a LOB's locator (which has only
// `where`). False for any other text.
bool parse_redo(std::string_view text, RedoStatement& statement);

}  // namespace rowtide::oracle
