#include "odbc/parameters.h"

#include <sql.h>
#include <sqlext.h>

#include <algorithm>
#include <cstring>

#include "core/calendar.h"
#include "core/convert.h"
#include "odbc/unicode.h"

namespace rowtide::odbc {
namespace {

constexpr std::size_t kArrayBytes = std::size_t{4} << 20;
// Declared for every shorter value too, so that the server need not prepare the statement again.
constexpr std::size_t kShortBytes = 8000;
// Of the text of a time or an identifier.
constexpr std::size_t kSpelledLength = 48;

struct Binding {
  SQLSMALLINT c_type;
  SQLSMALLINT sql_type;
  SQLULEN size = 0;
};

bool is_fixed(Kind kind) {
  return kind == Kind::Bool || kind == Kind::Int || kind == Kind::Float;
}

std::size_t most_bytes(Kind kind, const Cell& cell) {
  if (is_fixed(kind) || cell.is_null()) {
    return sizeof(std::int64_t);
  }
  if (kind == Kind::Bytes) {
    return cell.size;
  }
  const bool is_text = kind == Kind::Text || kind == Kind::Json || kind == Kind::Decimal;
  return (is_text ? cell.size : kSpelledLength) * sizeof(char16_t);
}

Binding binding_for(Kind kind, std::size_t longest, const Settings& settings) {
  if (is_fixed(kind)) {
    return kind == Kind::Float ? Binding{SQL_C_DOUBLE, SQL_DOUBLE}
                               : Binding{SQL_C_SBIGINT, SQL_BIGINT};
  }
  const bool bytes = kind == Kind::Bytes;
  const bool wide = !bytes && !settings.utf8;
  const std::size_t unit = wide ? sizeof(char16_t) : 1;
  Binding binding = wide ? Binding{SQL_C_WCHAR, SQL_WVARCHAR} : Binding{SQL_C_CHAR, SQL_VARCHAR};
  binding = bytes ? Binding{SQL_C_BINARY, SQL_VARBINARY} : binding;
  const std::size_t narrow_limit = bytes ? kShortRawBytes : kShortUtf8Bytes;
  if (const std::size_t limit = settings.utf8 ? narrow_limit : kShortBytes; longest <= limit) {
    binding.size = limit / unit;
  } else if (!settings.long_as_unsized) {
    const SQLSMALLINT long_text = wide ? SQL_WLONGVARCHAR : SQL_LONGVARCHAR;
    binding.sql_type = bytes ? SQLSMALLINT{SQL_LONGVARBINARY} : long_text;
    binding.size = longest / unit;
  }
  return binding;
}

}  // namespace

ArrayStatement::ArrayStatement(Connection& connection, const std::string& text,
                               const std::vector<Column>& columns)
    : statement_(connection) {
  for (const Column& column : columns) {
    parameters_.push_back({column.type});
  }
  statement_.prepare(text);
}

// Sets each parameter's width for as many rows from `first` as fit the arrays, and counts them.
std::size_t ArrayStatement::measure(const Batch& rows, std::size_t first) {
  for (Parameter& parameter : parameters_) {
    parameter.width = sizeof(std::int64_t);
  }
  std::size_t count = 0;
  for (; first + count < rows.rows(); ++count) {
    const Row row = rows.row(first + count);
    const auto width_with_row = [&](std::size_t i) {
      return std::max(parameters_[i].width, most_bytes(parameters_[i].type.kind, row[i]));
    };
    std::size_t row_bytes = 0;
    for (std::size_t i = 0; i < row.size(); ++i) {
      row_bytes += width_with_row(i);
    }
    if (count > 0 && row_bytes * (count + 1) > kArrayBytes) {
      break;
    }
    for (std::size_t i = 0; i < row.size(); ++i) {
      parameters_[i].width = width_with_row(i);
    }
  }
  return count;
}

long ArrayStatement::encode(const Parameter& parameter, const Cell& cell, char* slot) {
  const Kind kind = parameter.type.kind;
  if (cell.is_null()) {
    return SQL_NULL_DATA;
  }
  if (is_fixed(kind)) {
    std::memcpy(slot, &cell.integer, sizeof cell.integer);  // Or `real`, in the same place.
    return sizeof cell.integer;
  }
  if (kind == Kind::Bytes) {
    return std::ranges::copy(cell.bytes(), slot).out - slot;
  }
  text_.clear();
  if (kind == Kind::Time || is_moment(kind)) {
    append_moment(text_, cell, parameter.type.fraction);
  } else if (kind == Kind::Uuid || kind == Kind::ObjectId) {
    append_text(text_, cell);
  }
  const std::string_view text = text_.empty() ? cell.bytes() : text_;
  if (statement_.connection().settings().utf8) {
    return std::ranges::copy(text, slot).out - slot;
  }
  const std::size_t units = write_utf16(text, reinterpret_cast<char16_t*>(slot));
  return static_cast<long>(units * sizeof(char16_t));
}

void ArrayStatement::bind(std::size_t index, const Batch& rows, std::size_t first,
                          std::size_t count) {
  Parameter& parameter = parameters_[index];
  parameter.data.resize(count * parameter.width / sizeof(std::int64_t) + 1);
  parameter.lengths.resize(count);
  char* slots = reinterpret_cast<char*>(parameter.data.data());
  long longest = 0;
  for (std::size_t i = 0; i < count; ++i) {
    parameter.lengths[i] =
        encode(parameter, rows.row(first + i)[index], slots + i * parameter.width);
    longest = std::max(longest, parameter.lengths[i]);
  }
  const Binding binding = binding_for(parameter.type.kind, static_cast<std::size_t>(longest),
                                      statement_.connection().settings());
  statement_.check(SQLBindParameter(statement_.handle(), static_cast<SQLUSMALLINT>(index + 1),
                                    SQL_PARAM_INPUT, binding.c_type, binding.sql_type, binding.size,
                                    0, slots, static_cast<SQLLEN>(parameter.width),
                                    parameter.lengths.data()));
}

void ArrayStatement::execute(const Batch& rows) {
  for (std::size_t first = 0, count = 0; first < rows.rows(); first += count) {
    count = measure(rows, first);
    for (std::size_t i = 0; i < parameters_.size(); ++i) {
      bind(i, rows, first, count);
    }
    statuses_.assign(count, SQL_PARAM_SUCCESS);
    statement_.set(SQL_ATTR_PARAMSET_SIZE, as_pointer(count));
    statement_.set(SQL_ATTR_PARAM_STATUS_PTR, statuses_.data());
    statement_.check(SQLExecute(statement_.handle()));
    // A driver may report success although some rows failed, and then only in their statuses.
    do {
      if (std::ranges::count(statuses_, SQL_PARAM_ERROR) > 0) {
        statement_.check(SQL_ERROR);
      }
    } while (statement_.next_result());
  }
}

}  // namespace rowtide::odbc
