#include "connectors/postgres/session.h"

#include <fmt/core.h>

#include "connectors/postgres/literals.h"
#include "connectors/postgres/relations.h"
#include "core/text.h"

namespace rowtide::postgres {
namespace {

constexpr std::size_t kMostQueuedBytes = std::size_t{1} << 20;
constexpr std::size_t kMostPrepared = 1000;

// Asking for a setting of this name is how a SELECT raises an error that nothing else does.
constexpr std::string_view kFencedMarker = "rowtide_run_was_taken_over";

constexpr const char* kRefersToItself =
    "c.relhastriggers AND EXISTS (SELECT FROM pg_constraint"
    " WHERE conrelid = c.oid AND confrelid = c.oid)";
constexpr const char* kDeletesSpread =
    "EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND tgtype & 8 <> 0"  // ON DELETE
    " AND tgfoid::regproc::text !~ 'RI_FKey_(noaction|restrict)')";

bool mentions(const Error& error, std::string_view text) {
  return std::string_view(error.what()).find(text) != std::string_view::npos;
}

std::string arguments_of(Row row) {
  sql::Strings arguments;
  for (const Cell& cell : row) {
    if (cell.kind == Kind::Text && cell.bytes().find('\0') != std::string_view::npos) {
      throw Error(ErrorKind::BadRow, "PostgreSQL's text cannot hold a NUL character");
    }
    arguments.push_back(quote_cell(cell));
  }
  return join(arguments, ", ");
}

}  // namespace

void Session::enqueue(const std::string& statement, std::int64_t* count) {
  queue_ += statement + ";\n";
  counts_.push_back(count);
}

void Session::send(const std::string& statement, std::int64_t* count) {
  enqueue(statement, count);
  if (statement == dialect_.begin()) {
    enqueue("SET CONSTRAINTS ALL DEFERRED", nullptr);
  } else if (statement == "COMMIT" || statement.starts_with("SAVEPOINT")) {
    created_.clear();
  }
  if (queue_.size() > kMostQueuedBytes) {
    wait();
  }
}

std::string Session::prepare(const std::string& statement, const std::vector<Column>& columns) {
  sql::Strings types;
  for (const Column& column : columns) {
    types.push_back(dialect_.column_type(column));
  }
  const std::string text = fmt::format("({}) AS {}", join(types, ", "), statement);
  auto& prepared = lease_->prepared();
  if (const auto found = prepared.find(text); found != prepared.end()) {
    return found->second;
  }
  if (prepared.empty() || prepared.size() >= kMostPrepared) {
    prepared.clear();
    enqueue("DEALLOCATE ALL", nullptr);
  }
  const std::string name = fmt::format("rowtide_{}", prepared.size());
  enqueue(fmt::format("PREPARE {} {}", name, text), nullptr);
  wait();  // What is only queued may never run.
  return prepared[text] = name;
}

void Session::send_each(const std::string& statement, const std::vector<Column>& columns,
                        const Batch& rows, std::int64_t* count) {
  note_enums(columns);
  const std::string name = prepare(statement, columns);
  for (std::size_t i = 0; i < rows.rows(); ++i) {
    send(fmt::format("EXECUTE {}({})", name, arguments_of(rows.row(i))), count);
  }
}

void Session::fence(const std::string& select) {
  send(fmt::format(
      "SELECT current_setting(CASE count(*) WHEN 0 THEN '{}' ELSE 'jit' END) FROM ({}) held",
      kFencedMarker, select));
}

Result Session::run_queue() {
  const std::vector<std::int64_t*> counts = std::exchange(counts_, {});
  try {
    std::vector<Result> results = lease_->run_all(std::exchange(queue_, {}));
    for (std::size_t i = 0; i < counts.size(); ++i) {
      if (counts[i] != nullptr) {
        *counts[i] += results.at(i).affected();
      }
    }
    return std::move(results.back());
  } catch (const Error& error) {
    recover_from(error);
  }
}

void Session::recover_from(const Error& error) {
  lease_->abandon();
  if (mentions(error, kFencedMarker)) {
    throw Error(ErrorKind::Fenced, "another run has taken over this pipeline",
                "Let that run finish.");
  }
  if (writes_source_enums_ && mentions(error, "invalid input value for enum")) {
    throw Error(ErrorKind::SchemaChanged, error.what(),
                "Add the source's labels to the target's type with ALTER TYPE ... ADD VALUE.");
  }
  throw;
}

// A label that the target lacks was added to the source's type after it was described.
void Session::note_enums(const std::vector<Column>& columns) {
  for (const Column& column : columns) {
    for (const Recipe& recipe : Definition::unpack(column.definition).recipes) {
      writes_source_enums_ = writes_source_enums_ || !recipe.labels.empty();
    }
  }
}

void Session::wait() {
  if (!counts_.empty()) {
    run_queue();
  }
}

postgres::Connection& Session::direct() {
  wait();
  return *lease_;
}

std::vector<sql::TextRow> Session::query(const std::string& select) {
  enqueue(select, nullptr);
  const Result result = run_queue();
  std::vector<sql::TextRow> rows(static_cast<std::size_t>(result.rows()));
  for (int r = 0; r < result.rows(); ++r) {
    for (int c = 0; c < result.columns(); ++c) {
      rows[static_cast<std::size_t>(r)].push_back(
          result.is_null(r, c) ? std::nullopt : std::optional(result.text(r, c)));
    }
  }
  return rows;
}

void Session::begin_load(const std::string& table, const std::vector<Column>& columns) {
  encoder_.emplace(look_up_fields(direct(), table, columns), columns);
  note_enums(columns);
  const std::string names = quote_names(sql::names_of(columns));
  lease_->run(fmt::format("COPY {} {} FROM STDIN (FORMAT {}, FREEZE {})", table,
                          names.empty() ? "" : "(" + names + ")", encoder_->format(),
                          created_.contains(table)));
  lease_->put_copy(encoder_->header());
}

void Session::load(const Batch& rows) {
  try {
    lease_->put_copy(encoder_.value().encode(rows));
  } catch (const Error& error) {
    recover_from(error);
  }
}

void Session::end_load() {
  try {
    lease_->put_copy(encoder_.value().trailer());
    lease_->end_copy();
  } catch (const Error& error) {
    recover_from(error);
  }
}

sql::TableFacts Session::facts(const TableName& table) {
  const std::optional<Relation> relation =
      load_relations(direct(), {table}, {kRefersToItself, kDeletesSpread}).front();
  if (!relation) {
    throw Error(ErrorKind::SchemaChanged, fmt::format("the target has no table {}", table.text()));
  }
  sql::TableFacts facts{.refers_to_itself = relation->extras[0] == "t",
                        .deletes_spread = relation->extras[1] == "t"};
  for (const Attribute& attribute : relation->attributes) {
    facts.fields.push_back({attribute.raw.name, attribute.not_null && !attribute.has_default,
                            attribute.generated, attribute.always_identity});
  }
  for (const Index& index : relation->indexes) {
    facts.indexes.push_back(
        {index.columns, index.unique, index.primary, index.deferrable, index.folds});
  }
  return facts;
}

}  // namespace rowtide::postgres
