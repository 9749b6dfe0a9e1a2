#include "connectors/postgres/key_lookup.h"

#include <fmt/core.h>

#include <algorithm>

#include "connectors/postgres/builtin_types.h"
#include "connectors/postgres/literals.h"
#include "core/convert.h"
#include "core/text.h"

namespace rowtide::postgres {
namespace {

using Texts = std::vector<std::string>;

// What the field is compared as, and with values of which type.
struct Comparison {
  std::string expression;
  std::string type;
};

Comparison comparison_for(const Field& field) {
  if (field.column.type.kind == Kind::Json && field.oid != kJsonbOid) {
    return {fmt::format("to_jsonb({})", field.stored), "jsonb"};
  }
  return {field.stored, field.type_name};
}

// False if some part of the key is no value of its field, so that no row can have it.
bool spell_key(const std::vector<Field>& key, Row row, Texts& texts, Arena& arena) {
  for (std::size_t i = 0; i < key.size(); ++i) {
    Cell cell = row[i];
    if (cell.is_null() || convert(cell, key[i].column.type, arena) != nullptr) {
      return false;
    }
    texts[i].clear();
    append_input(texts[i], cell);
  }
  return true;
}

}  // namespace

std::string key_condition(const std::vector<Field>& key, const Batch& keys) {
  std::vector<Texts> lists(key.size());
  Texts texts(key.size());
  Arena arena;
  for (std::size_t row = 0; row < keys.rows(); ++row) {
    if (spell_key(key, keys.row(row), texts, arena)) {
      for (std::size_t i = 0; i < key.size(); ++i) {
        lists[i].push_back(texts[i]);
      }
    }
  }
  if (key.size() == 1 && find_builtin(key[0].oid) != nullptr) {
    const Comparison only = comparison_for(key[0]);
    return fmt::format("{} = ANY({}::{}[])", only.expression, quote_text(list_text(lists[0])),
                       only.type);
  }
  Texts left;
  Texts right;
  Texts arrays;
  Texts aliases;
  std::string castable = "true";
  for (std::size_t i = 0; i < key.size(); ++i) {
    const Comparison part = comparison_for(key[i]);
    left.push_back(part.expression);
    aliases.push_back(fmt::format("k{}", i));
    right.push_back(aliases.back() + "::" + part.type);
    arrays.push_back(quote_text(list_text(lists[i])) + "::text[]");
    if (key[i].is_binary && find_builtin(key[i].oid) == nullptr) {  // An enum may lack the label.
      castable +=
          fmt::format(" AND {} = ANY(enum_range(NULL::{})::text[])", aliases.back(), part.type);
    }
  }
  return fmt::format("({}) IN (SELECT {} FROM unnest({}) AS keys({}) WHERE {})", join(left, ", "),
                     join(right, ", "), join(arrays, ", "), join(aliases, ", "), castable);
}

}  // namespace rowtide::postgres
