#include "tests/logminer/server.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <algorithm>

#include "core/calendar.h"
#include "core/text.h"

namespace rowtide::logminer {
namespace {

bool has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

std::string after(const std::string& text, std::string_view mark) {
  return text.substr(text.find(mark) + mark.size());
}

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

class TextStream final : public oracle::RowStream {
 public:
  TextStream(Server& server, std::vector<sql::TextRow> rows, std::vector<Column> columns)
      : server_(server), rows_(std::move(rows)), columns_(std::move(columns)) {}

  bool read(Batch& batch) override {
    if (server_.before_fetch) {
      server_.before_fetch();
    }
    if (next_ == rows_.size()) {
      return false;
    }
    const sql::TextRow& row = rows_[next_++];
    const std::span<Cell> cells = batch.add_row();
    for (std::size_t at = 0; at < cells.size(); ++at) {
      cells[at] = !row.at(at) ? Cell()
                  : columns_[at].type.kind == Kind::Int
                      ? Cell::of_int(oracle::number_at(row, at))
                      : Cell::of_text(batch.arena().copy(oracle::text_at(row, at)));
    }
    return true;
  }

 private:
  Server& server_;
  std::vector<sql::TextRow> rows_;
  std::vector<Column> columns_;
  std::size_t next_ = 0;
};

class SessionLink final : public oracle::Link {
 public:
  explicit SessionLink(Server& server) : server_(server), session_{server.container} {}

  void execute(const std::string& statement) override { server_.execute(session_, statement); }

  std::vector<sql::TextRow> query(const std::string& select) override {
    return server_.query(session_, select);
  }

  std::unique_ptr<oracle::RowStream> stream(const std::string& select,
                                            const std::vector<Column>& columns) override {
    return std::make_unique<TextStream>(server_, query(select), columns);
  }

 private:
  Server& server_;
  Session session_;
};

void first_argument(sqlite3_context* context, int /*count*/, sqlite3_value** values) {
  sqlite3_result_value(context, values[0]);
}

void timestamp_to_scn(sqlite3_context* context, int /*count*/, sqlite3_value** values) {
  const auto* wall = reinterpret_cast<const char*>(sqlite3_value_text(values[0]));
  const Scn scn = parse_moment(wall).value_or(Cell()).integer - kEpoch - kWallOffset;
  scn > 0 ? sqlite3_result_int64(context, scn) : sqlite3_result_error(context, "ORA-08180", -1);
}

}  // namespace

void raise(int ora_number, ErrorKind kind) {
  throw Error(kind, fmt::format("ORA-{:05}: simulated", ora_number));
}

Server::Server(Database& of) : database(of) {
  sqlite3_open(":memory:", &sqlite_);
  for (const char* name : {"TO_CHAR", "RAWTOHEX", "TO_TIMESTAMP", "TO_CLOB", "TIMESTAMP_TO_SCN"}) {
    sqlite3_create_function(sqlite_, name, -1, SQLITE_UTF8, nullptr,
                            has(name, "SCN") ? timestamp_to_scn : first_argument, nullptr, nullptr);
  }
  load("dual (dummy)", {{"X"}});
}

Server::~Server() {
  sqlite3_close(sqlite_);
}

std::unique_ptr<oracle::Link> Server::connect() {
  return std::make_unique<SessionLink>(*this);
}

void Server::receive(const std::string& statement) {
  statements.insert(statement);
  if (before_statement) {
    before_statement(statement);
  }
}

void Server::execute(Session& session, const std::string& statement) {
  const std::lock_guard lock(mutex);
  receive(statement);
  if (statement == "ALTER SESSION SET CONTAINER = CDB$ROOT" && !container.empty()) {
    if (denied.contains("SET CONTAINER")) {
      raise(1031);
    }
    session = {"CDB$ROOT"};
  } else if (has(statement, "NLS_DATE_FORMAT = 'SYYYY-MM-DD HH24:MI:SS'")) {
    session.formats_pinned = true;
  } else if (has(statement, "DBMS_LOGMNR.ADD_LOGFILE")) {
    add_file(session, statement);
  } else if (has(statement, "DBMS_LOGMNR.START_LOGMNR")) {
    start_mining(session, statement);
  } else if (has(statement, "DBMS_LOGMNR.END_LOGMNR") && session.last != 0) {
    session = {session.container, session.formats_pinned};
  } else if (has(statement, "COMMIT WRITE IMMEDIATE WAIT")) {
    database.flush();
  } else if (statement != "ALTER SESSION SET TIME_ZONE = '+00:00'") {
    raise(900);
  }
}

// An online file holds whichever sequence was last written to its group.
void Server::add_file(Session& session, const std::string& statement) {
  if (!container.empty() && session.container != "CDB$ROOT") {
    raise(65040);
  }
  const bool online = has(statement, "'/online/");
  const std::string path = after(statement, online ? "/online/" : "/archive/");
  const int thread = std::stoi(path);
  const std::vector<Log>& logs = database.threads.at(thread - 1).logs;
  const int newest = static_cast<int>(logs.size());
  const int named = std::stoi(after(path, "/"));
  const int sequence = online ? newest - (newest + named) % 2 : named;
  if (has(path, "broken") ||
      (!online && (!has(path, "o''k'") || logs.at(sequence - 1).archive != Log::Archive::Kept))) {
    raise(1284);
  }
  if (has(statement, "DBMS_LOGMNR.NEW")) {
    session.files.clear();
  }
  if (!session.files.emplace(thread, sequence).second) {
    raise(1289);
  }
}

void Server::start_mining(Session& session, const std::string& statement) {
  if (session.files.empty() || !session.formats_pinned) {
    raise(1292);
  }
  const Scn first = std::stoll(after(statement, "STARTSCN => "));
  const Scn last = std::stoll(after(statement, "ENDSCN => "));
  if (first > last) {
    raise(1281);
  }
  if (std::ranges::none_of(session.files, [&](const auto& file) {
        return database.threads[file.first - 1].logs[file.second - 1].first <= first;
      })) {
    raise(1291);
  }
  session.first = first;
  session.last = last;
}

std::vector<sql::TextRow> Server::query(Session& session, const std::string& select) {
  const std::lock_guard lock(mutex);
  receive(select);
  load_views(session, select);
  std::string text = replaced(select, "EMPTY_CLOB()", "''");
  const std::map<std::string, std::string> context{{"SESSION_USER", user},
                                                   {"CON_ID", container.empty() ? "0" : "3"},
                                                   {"CON_NAME", session.container}};
  for (const auto& [name, value] : context) {
    text = replaced(text, fmt::format("SYS_CONTEXT('USERENV', '{}')", name), "'" + value + "'");
  }
  return run(text);
}

void Server::load_views(const Session& session, const std::string& select) {
  const std::string words = replaced(lower(select), "\n", " ") + ' ';
  for (const View& view : views()) {
    const std::string name = view.definition.substr(0, view.definition.find(' '));
    if (!has(words, " " + name + " ")) {
      continue;
    }
    if (denied.contains(name)) {
      raise(942, ErrorKind::SchemaChanged);
    }
    load(view.definition, view.rows(*this, session));
  }
}

void Server::load(const std::string& definition, const std::vector<sql::TextRow>& rows) {
  const std::string name = definition.substr(0, definition.find(' '));
  run("CREATE TABLE IF NOT EXISTS " + definition);
  run("DELETE FROM " + name);
  for (const sql::TextRow& row : rows) {
    run(fmt::format("INSERT INTO {} VALUES ({})", name, join({row.size(), "?"}, ",")), row);
  }
}

// SQLite takes no # in a name.
std::vector<sql::TextRow> Server::run(const std::string& statement,
                                      const sql::TextRow& parameters) {
  std::string text = statement;
  bool quoted = false;
  for (char& letter : text) {
    quoted = quoted != (letter == '\'');
    letter = letter == '#' && !quoted ? '_' : letter;
  }
  sqlite3_stmt* prepared = nullptr;
  sqlite3_prepare_v2(sqlite_, text.c_str(), -1, &prepared, nullptr);
  int number = 0;
  for (const std::optional<std::string>& value : parameters) {
    sqlite3_bind_text(prepared, ++number, value ? value->c_str() : nullptr, -1, nullptr);
  }
  std::vector<sql::TextRow> rows;
  while (prepared != nullptr && sqlite3_step(prepared) == SQLITE_ROW) {
    sql::TextRow& row = rows.emplace_back();
    for (int at = 0; at < sqlite3_column_count(prepared); ++at) {
      const auto* cell = reinterpret_cast<const char*>(sqlite3_column_text(prepared, at));
      row.push_back(cell == nullptr ? std::nullopt : std::optional<std::string>(cell));
    }
  }
  if (prepared == nullptr || sqlite3_finalize(prepared) != SQLITE_OK) {
    throw Error(ErrorKind::Failed, fmt::format("{} in {}", sqlite3_errmsg(sqlite_), statement));
  }
  return rows;
}

}  // namespace rowtide::logminer
