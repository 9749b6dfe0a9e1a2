#include "connectors/postgres/log_layout.h"

#include <algorithm>
#include <functional>

#include "connectors/postgres/type_catalog.h"

namespace rowtide::postgres {
namespace {

bool are_binary(Connection& connection, const std::vector<Oid>& types) {
  connection.types().load(connection, types);
  return std::ranges::all_of(types,
                             [&](Oid type) { return connection.types().facts(type).is_binary; });
}

// The log gives no attribute numbers, but lists columns in their order. So a run of names that
// have since been changed is certain where it fills the gap between its neighbours exactly.
void restore_renamed(std::vector<Column>& columns, const Table& table) {
  std::int64_t previous = 0;
  std::size_t run = 0;
  for (std::size_t i = 0; i <= columns.size(); ++i) {
    const std::int64_t next = i < columns.size() ? columns[i].id : table.columns.back().id + 1;
    if (next == 0) {
      ++run;
      continue;
    }
    for (std::size_t k = 1; k <= run && next - previous - 1 == static_cast<std::int64_t>(run);
         ++k) {
      Column& column = columns[i - k];
      column.id = next - static_cast<std::int64_t>(k);
      const auto captured = std::ranges::find(table.columns, column.id, &Column::id);
      if (captured != table.columns.end() &&
          std::ranges::find(columns, captured->name, &Column::name) == columns.end()) {
        column.name = captured->name;
      }
    }
    previous = next;
    run = 0;
  }
}

void number_columns(Connection& connection, std::vector<Column>& columns,
                    const CapturedTable& captured) {
  for (Column& column : columns) {
    if (const Column* known = captured.table->find(column.name)) {
      column.id = known->id;
      continue;
    }
    const Result added =
        connection.run("SELECT attnum FROM pg_attribute WHERE attrelid = $1 AND attname = $2",
                       {std::to_string(captured.relations.front().oid), column.name});
    column.id = added.rows() == 0 ? 0 : added.integer(0, 0);
  }
}

std::vector<Column> logged_columns(Connection& connection, const RelationMessage& relation,
                                   const CapturedTable& captured, Fidelity fidelity) {
  std::vector<RawColumn> raw;
  raw.reserve(relation.columns.size());
  for (const LoggedColumn& column : relation.columns) {
    raw.push_back({column.name, column.type, column.modifier});
  }
  std::vector<Column> columns = describe_columns(connection, std::move(raw), fidelity);
  number_columns(connection, columns, captured);
  if (relation.oid == captured.relations.front().oid && !captured.table->columns.empty()) {
    restore_renamed(columns, *captured.table);
  }
  for (Column& column : columns) {
    const Column* known = captured.table->find(column.name);
    if (known != nullptr && known->type.native == column.type.native) {
      column = *known;
    }
  }
  return columns;
}

Cell decode(const Decoder& decoder, const LoggedValue& value, Arena& arena) {
  switch (value.form) {
    case LoggedValue::Form::Binary:
      return decoder.from_binary(value.bytes, arena);
    case LoggedValue::Form::Text:
      return decoder.from_text(value.bytes, arena);
    case LoggedValue::Form::Null:
      return {};
    default:
      return Cell::absent();
  }
}

}  // namespace

Layout::Layout(Connection& connection, const RelationMessage& relation,
               const CapturedTable& captured, Fidelity fidelity)
    : columns_(logged_columns(connection, relation, captured, fidelity)) {
  const Table& table = *captured.table;
  // Under a partitioned table's name come its partitions' identities, whatever its own flags say.
  const StoredRelation& root = captured.relations.front();
  const bool flags_hold = relation.oid != root.oid || !root.is_partitioned();
  std::vector<Oid> types;
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    const bool in_key = std::ranges::find(table.key, columns_[i].name) != table.key.end();
    const bool is_needed = in_key || table.key.empty();
    const bool is_flagged = flags_hold && relation.columns[i].in_identity;
    identifies_rows_ = identifies_rows_ && (!is_needed || is_flagged || !flags_hold);
    fields_.push_back({Decoder(columns_[i]), in_key, is_needed || is_flagged});
    types.push_back(relation.columns[i].type);
  }
  has_key_ = std::ranges::count_if(fields_, &Field::in_key) == std::ssize(table.key);
  is_all_binary_ = are_binary(connection, types);
  for (const Column& column : table.columns) {
    if (column.generated &&
        std::ranges::find(columns_, column.name, &Column::name) == columns_.end()) {
      columns_.push_back(column);
    }
  }
}

bool Layout::arrange(const std::vector<Column>& shape) {
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    const auto found = std::ranges::find(shape, columns_[i].name, &Column::name);
    if (found == shape.end() || found->type != columns_[i].type) {
      return false;
    }
    if (i < fields_.size()) {
      fields_[i].position = static_cast<std::size_t>(found - shape.begin());
    }
  }
  return shape.size() == columns_.size();
}

void Layout::check_width(const Tuple& tuple) const {
  if (tuple.size() != fields_.size()) {
    MessageFields::throw_malformed();
  }
}

bool Layout::read_before(const RowMessage& row, std::vector<Cell>& cells, Arena& arena) const {
  check_width(row.before);
  cells.assign(columns_.size(), Cell::absent());
  for (std::size_t i = 0; i < fields_.size(); ++i) {
    const Field& field = fields_[i];
    if (field.is_in_before && row.before[i].form == LoggedValue::Form::Unchanged) {
      return false;
    }
    if (field.is_in_before || row.before[i].is_given()) {
      cells[field.position] = decode(field.decoder, row.before[i], arena);
    }
  }
  return true;
}

bool Layout::read_after(const RowMessage& row, std::vector<Cell>& cells, Arena& arena) const {
  check_width(row.after);
  cells.assign(columns_.size(), Cell::absent());
  for (std::size_t i = 0; i < fields_.size(); ++i) {
    const Field& field = fields_[i];
    const LoggedValue* value = &row.after[i];
    if (value->form == LoggedValue::Form::Unchanged) {
      if (i < row.before.size() && row.before[i].is_given()) {
        value = &row.before[i];
      } else if (field.in_key) {
        return false;
      }
    }
    cells[field.position] = decode(field.decoder, *value, arena);
  }
  return true;
}

std::size_t Layout::key_hash(const Tuple& tuple) const {
  std::size_t hash = 0;
  for (std::size_t i = 0; i < fields_.size(); ++i) {
    if (fields_[i].in_key) {  // Weighted by position, as partitions order their columns freely.
      hash += std::hash<std::string_view>()(tuple[i].bytes) * (2 * fields_[i].position + 1);
    }
  }
  return hash;
}

bool is_all_binary(Connection& connection, const std::vector<CapturedTable>& tables) {
  std::vector<const StoredRelation*> roots;
  for (const CapturedTable& table : tables) {
    if (!table.relations.empty()) {
      roots.push_back(&table.relations.front());
    }
  }
  const Result result = connection.run(
      "SELECT DISTINCT atttypid FROM pg_attribute"
      " WHERE attrelid = ANY($1::oid[]) AND attnum > 0 AND NOT attisdropped",
      {oid_list(roots)});
  std::vector<Oid> types;
  types.reserve(static_cast<std::size_t>(result.rows()));
  for (int row = 0; row < result.rows(); ++row) {
    types.push_back(static_cast<Oid>(result.integer(row, 0)));
  }
  return are_binary(connection, types);
}

}  // namespace rowtide::postgres
