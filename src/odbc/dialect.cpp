#include "odbc/dialect.h"

#include <fmt/core.h>

namespace rowtide::odbc {

std::string Dialect::compare(const Column& column, std::string_view relation,
                             const Cell& bound) const {
  return fmt::format("{} {} {}", cursor_value(column), relation, literal(column, bound));
}

std::string Dialect::greatest(const std::string& a, const std::string& b) const {
  return fmt::format("CASE WHEN {1} IS NULL OR {0} > {1} THEN {0} ELSE {1} END", a, b);
}

std::string Dialect::nulls_first(const std::string& expression) const {
  return fmt::format("CASE WHEN {0} IS NULL THEN 0 ELSE 1 END, {0}", expression);
}

}  // namespace rowtide::odbc
