#include "core/table.h"

#include <algorithm>

namespace rowtide {

const Column* Table::find(std::string_view column) const {
  for (const std::vector<Column>* list : {&columns, &exact_cursors}) {
    const auto found = std::ranges::find(*list, column, &Column::name);
    if (found != list->end()) {
      return &*found;
    }
  }
  return nullptr;
}

std::vector<std::size_t> Table::key_indexes() const {
  std::vector<std::size_t> indexes;
  indexes.reserve(key.size());
  for (const std::string& column : key) {
    indexes.push_back(static_cast<std::size_t>(find(column) - columns.data()));
  }
  return indexes;
}

std::vector<Column> Table::key_columns() const {
  std::vector<Column> result;
  result.reserve(key.size());
  for (const std::string& column : key) {
    result.push_back(*find(column));
  }
  return result;
}

bool absorb_columns(Table& table, const std::vector<Column>& other) {
  bool changed = false;
  for (const Column& column : other) {
    const auto found = std::ranges::find(table.columns, column.name, &Column::name);
    if (found == table.columns.end()) {
      table.columns.push_back(column);
      changed = true;
    } else if (!covers(found->type, column.type)) {
      found->type = widen(found->type, column.type);
      changed = true;
    }
  }
  return changed;
}

}  // namespace rowtide
