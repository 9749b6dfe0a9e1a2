// Asking the server which rows of the log pass the user's `where`.
#include <unordered_map>

#include "connectors/mongodb/cursor.h"
#include "connectors/mongodb/filter.h"
#include "connectors/mongodb/json.h"
#include "connectors/mongodb/log_source.h"
#include "connectors/mongodb/reader.h"
#include "connectors/mongodb/values.h"
#include "core/row_hash.h"

namespace rowtide::mongodb {
namespace {

constexpr std::size_t kCommandBytes = std::size_t{1024} * 1024;
constexpr std::string_view kRowNumber = "_rowtide_row";

using Verdicts = std::unordered_map<Hash128, bool, Hash128Hasher>;

// Cells can lose what a filter asks about, such as whether a field was null or missing. So a row
// that its document still equals is judged by that document; for any other, a later change comes.
Verdicts judge_stored(Database& database, const Table& table, const std::string& where,
                      const Batch& rows) {
  const std::vector<std::size_t> key = table.key_indexes();
  Batch keys(key.size());
  for (std::size_t i = 0; i < rows.rows(); ++i) {
    const std::span<Cell> cells = keys.add_row();
    for (std::size_t part = 0; part < key.size(); ++part) {
      cells[part] = rows.row(i)[key[part]];
    }
  }
  Verdicts verdicts;
  CollectionReader reader(database, Side::Source);
  for (const bool passing : {true, false}) {
    const Scan scan{.table = &table,
                    .columns = table.columns,
                    .where = passing ? where : "{\"$nor\":[" + where + "]}",
                    .keys = &keys};
    try {
      reader.scan(scan, [&](const Batch& found) {
        for (std::size_t i = 0; i < found.rows(); ++i) {
          verdicts.emplace(hash_cells(found.row(i)), passing);
        }
      });
    } catch (const SchemaGrew&) {
      // A document has changed since; the rows not yet judged are judged by their cells.
    }
  }
  return verdicts;
}

Bson document_of(const Table& table, Row row) {
  Bson document = doc();
  for (std::size_t i = 0; i < row.size(); ++i) {
    const Column& column = table.columns[i];
    if (column.role == Role::Whole) {
      return Element::document(row[i].bytes());
    }
    if (row[i].kind == Kind::Json) {
      document.add(column.name, parse_extended_json(row[i].bytes()));
    } else if (!is_missing(row[i])) {
      document.add(column.name, to_bson(row[i]));
    }
  }
  return document;
}

void judge_given(Database& database, const Bson& filter, const Bson& documents,
                 std::vector<bool>& passed) {
  const Bson pipeline = list(
      {doc("$documents", literal(documents)), match(filter), doc("$project", doc(kRowNumber, 1))});
  for_each(*database.lease(), aggregate("", pipeline, {}, kManyDocuments), [&](const Element& hit) {
    passed.at(static_cast<std::size_t>(hit[kRowNumber].integer())) = true;
  });
}

}  // namespace

std::vector<bool> filter_rows(Database& database, const Table& table, const std::string& where,
                              const Batch& rows) {
  const Bson filter = parse_filter(table, where);
  const Verdicts stored =
      table.key.empty() ? Verdicts() : judge_stored(database, table, where, rows);
  std::vector<bool> passed(rows.rows());
  Bson documents = list();
  for (std::size_t i = 0; i < rows.rows(); ++i) {
    if (const auto verdict = stored.find(hash_cells(rows.row(i))); verdict != stored.end()) {
      passed[i] = verdict->second;
      continue;
    }
    const Bson document =
        document_of(table, rows.row(i)).add(kRowNumber, Bson(static_cast<std::int64_t>(i)));
    if (documents.has_members() && documents.size() + document.size() > kCommandBytes) {
      judge_given(database, filter, std::exchange(documents, list()), passed);
    }
    documents.push(document);
  }
  if (documents.has_members()) {
    judge_given(database, filter, documents, passed);
  }
  return passed;
}

}  // namespace rowtide::mongodb
