#include "connectors/sqlite/retype.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "connectors/sqlite/catalog.h"
#include "connectors/sqlite/cells.h"
#include "connectors/sqlite/dialect.h"
#include "connectors/sqlite/types.h"
#include "core/convert.h"
#include "core/text.h"

namespace rowtide::sqlite {
namespace {

constexpr const char* kOld = "_rowtide_retyped";

bool is_word_byte(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return std::isalnum(byte) != 0 || c == '_' || c == '$' || byte >= 0x80;
}

std::size_t token_size(std::string_view text) {
  const auto through = [&](std::string_view end, std::size_t from) {
    return std::min(text.find(end, from), text.size() - end.size()) + end.size();
  };
  if (text.starts_with("--") || text.starts_with("/*")) {
    return through(text[0] == '-' ? "\n" : "*/", 2);
  }
  if (text[0] == '[') {
    return through("]", 1);
  }
  if (text[0] == '\'' || text[0] == '"' || text[0] == '`') {
    std::size_t size = 0;
    while (size < text.size() && text[size] == text[0]) {  // A doubled quote goes on.
      size = through(text.substr(0, 1), size + 1);
    }
    return size;
  }
  return std::max<std::size_t>(std::ranges::find_if_not(text, is_word_byte) - text.begin(), 1);
}

// The tokens of one column's definition in CREATE TABLE, without spaces and comments.
std::vector<std::string_view> definition_tokens(std::string_view create, std::size_t column) {
  std::vector<std::string_view> tokens;
  std::size_t commas = 0;
  int depth = 0;
  while (!create.empty()) {
    const std::string_view token = create.substr(0, token_size(create));
    create.remove_prefix(token.size());
    depth -= token == ")" ? 1 : 0;
    const bool blank = std::isspace(static_cast<unsigned char>(token[0])) != 0 ||
                       token.starts_with("--") || token.starts_with("/*");
    if (depth == 1 && token == ",") {
      ++commas;
    } else if (depth > 0 && commas == column && !blank) {
      tokens.push_back(token);
    }
    depth += token == "(" ? 1 : 0;
  }
  return tokens;
}

std::string with_type(const std::string& create, std::size_t column, const std::string& type) {
  const std::vector<std::string_view> tokens = definition_tokens(create, column);
  const std::string_view name = tokens.at(0);
  const std::string_view last =
      *(std::find_if(tokens.begin() + 1, tokens.end(), starts_constraint) - 1);
  return fmt::format("{} {}{}", create.substr(0, name.end() - create.data()), type,
                     create.substr(last.end() - create.data()));
}

// rowtide_retype(value), for as long as this object lives.
class Conversion {
 public:
  Conversion(const Database& database, const Column& from, const Type& to)
      : database_(database), decoder_(from), to_(to), encoder_(to) {
    define(call);
  }
  Conversion(const Conversion&) = delete;
  Conversion& operator=(const Conversion&) = delete;
  ~Conversion() { define(nullptr); }

 private:
  void define(void (*function)(sqlite3_context*, int, sqlite3_value**)) {
    sqlite3_create_function(database_.handle(), "rowtide_retype", 1, SQLITE_UTF8, this, function,
                            nullptr, nullptr);
  }

  // A value that does not convert stays as it is.
  static void call(sqlite3_context* context, int /*count*/, sqlite3_value** arguments) {
    auto& self = *static_cast<Conversion*>(sqlite3_user_data(context));
    self.arena_.clear();
    Cell cell = stored_cell(arguments[0]);
    self.decoder_.decode(cell, self.arena_);
    const bool converted = self.to_.kind != Kind::Any &&
                           convert(cell, self.to_, self.arena_) == nullptr &&
                           (cell.kind != Kind::Decimal || keeps_numbers_as_text(self.to_.native));
    const Cell stored = converted ? self.encoder_.encode(cell, self.arena_) : Cell();
    if (stored.kind == Kind::Text && stored.size > 0) {
      sqlite3_result_text64(context, stored.data, stored.size, SQLITE_TRANSIENT, SQLITE_UTF8);
    } else {
      sqlite3_result_value(context, arguments[0]);
    }
  }

  const Database& database_;
  Decoder decoder_;
  Type to_;
  Encoder encoder_;
  Arena arena_;
};

void copy_rows(const Database& database, const Table& table, const Column& from, const Type& to) {
  sql::Strings names;
  sql::Strings values;
  for (const Column& column : table.columns) {
    if (!column.generated) {
      names.push_back(dialect().quote(column.name));
      values.push_back(&column == &from ? "rowtide_retype(" + names.back() + ")" : names.back());
    }
  }
  const Conversion conversion(database, from, to);
  database.execute(fmt::format("INSERT INTO {} ({}) SELECT {} FROM {}",
                               dialect().table_name(table.name), join(names, ", "),
                               join(values, ", "), kOld));
}

}  // namespace

void retype_column(const Database& database, const std::string& table, const Column& column) {
  const Table old = Catalog(database).inspect({"", table}).value_or(ExistingTable()).table;
  const auto from = std::ranges::find_if(old.columns, [&](const Column& candidate) {
    return equal_ignoring_case(candidate.name, column.name);
  });
  if (from == old.columns.end()) {
    throw Error(ErrorKind::SchemaChanged, fmt::format("{} has no column {}", table, column.name));
  }
  if (from->type.native == column.type.native) {
    return;
  }
  const std::vector<sql::TextRow> definitions = database.query(
      fmt::format("SELECT sql FROM sqlite_schema WHERE tbl_name = {} COLLATE NOCASE AND sql IS NOT "
                  "NULL ORDER BY type <> 'table', rowid",
                  dialect().text_literal(table)));

  // The old way of renaming leaves views, triggers and foreign keys pointing at the name.
  database.execute("PRAGMA legacy_alter_table = ON");
  database.execute(fmt::format("ALTER TABLE {} RENAME TO {}", dialect().quote(table), kOld));
  database.execute(with_type(definitions.at(0)[0].value_or(""), from - old.columns.begin(),
                             dialect().column_type(column)));
  copy_rows(database, old, *from, column.type);
  database.execute(fmt::format("DROP TABLE {}", kOld));
  for (std::size_t i = 1; i < definitions.size(); ++i) {
    const std::string text = definitions[i][0].value_or("");
    if (sqlite3_exec(database.handle(), text.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) {
      database.fail();
    }
  }
}

}  // namespace rowtide::sqlite
