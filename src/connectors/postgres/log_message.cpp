#include "connectors/postgres/log_message.h"

#include <array>
#include <charconv>

#include "core/calendar.h"
#include "core/error.h"

namespace rowtide::postgres {
namespace {

std::optional<std::uint32_t> parse_half(std::string_view hex) {
  std::uint32_t value = 0;
  const char* end = hex.data() + hex.size();
  const auto result = std::from_chars(hex.data(), end, value, 16);
  if (result.ec != std::errc() || result.ptr != end) {
    return std::nullopt;
  }
  return value;
}

// Writes backwards from `end`, and returns where the digits start.
char* prepend_half(char* end, std::uint32_t half) {
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  for (bool more = true; more; more = half != 0) {
    *--end = kDigits[half % 16];
    half /= 16;
  }
  return end;
}

void parse_tuple(MessageFields& fields, Tuple& tuple) {
  tuple.resize(fields.number<std::uint16_t>());
  for (LoggedValue& value : tuple) {
    value.form = static_cast<LoggedValue::Form>(fields.letter());
    if (value.is_given()) {
      value.bytes = fields.bytes(fields.number<std::uint32_t>());
    } else if (value.form == LoggedValue::Form::Null ||
               value.form == LoggedValue::Form::Unchanged) {
      value.bytes = {};
    } else {
      MessageFields::throw_malformed();
    }
  }
}

}  // namespace

std::optional<Lsn> parse_lsn(std::string_view text) {
  const std::size_t slash = text.find('/');
  if (slash == std::string_view::npos) {
    return std::nullopt;
  }
  const auto high = parse_half(text.substr(0, slash));
  const auto low = parse_half(text.substr(slash + 1));
  if (!high || !low) {
    return std::nullopt;
  }
  return Lsn{*high} << 32U | *low;
}

void write_lsn(std::string& out, Lsn lsn) {
  std::array<char, 17> buffer{};
  char* const end = buffer.data() + buffer.size();
  char* start = prepend_half(end, static_cast<std::uint32_t>(lsn));
  *--start = '/';
  start = prepend_half(start, static_cast<std::uint32_t>(lsn >> 32U));
  out.assign(start, static_cast<std::size_t>(end - start));
}

std::string lsn_text(Lsn lsn) {
  std::string text;
  write_lsn(text, lsn);
  return text;
}

std::int64_t MessageFields::micros() {
  return static_cast<std::int64_t>(number<std::uint64_t>() + kEpochSeconds * kMicrosPerSecond);
}

std::string_view MessageFields::c_string() {
  const std::string_view text = bytes(rest_.find('\0'));
  rest_.remove_prefix(1);
  return text;
}

void MessageFields::throw_malformed() {
  throw Error(ErrorKind::Failed, "PostgreSQL sent a malformed replication message");
}

BeginMessage parse_begin(MessageFields fields) {
  BeginMessage begin;
  begin.commit_start = fields.number<Lsn>();
  begin.micros = fields.micros();
  begin.xid = fields.number<std::uint32_t>();
  return begin;
}

CommitMessage parse_commit(MessageFields fields) {
  fields.bytes(1 + 8);  // Flags, and where the commit record starts.
  CommitMessage commit;
  commit.end = fields.number<Lsn>();
  commit.micros = fields.micros();
  return commit;
}

RelationMessage parse_relation(MessageFields fields) {
  RelationMessage relation;
  relation.oid = fields.number<std::uint32_t>();
  relation.schema = fields.c_string();
  relation.name = fields.c_string();
  fields.letter();  // The kind of replica identity; the columns' flags say all that matters.
  relation.columns.resize(fields.number<std::uint16_t>());
  for (LoggedColumn& column : relation.columns) {
    column.in_identity = (fields.letter() & 1) != 0;
    column.name = fields.c_string();
    column.type = fields.number<std::uint32_t>();
    column.modifier = fields.number<std::int32_t>();
  }
  return relation;
}

std::vector<std::uint32_t> parse_truncate(MessageFields fields) {
  const auto count = fields.number<std::uint32_t>();
  fields.letter();  // CASCADE and RESTART IDENTITY.
  std::vector<std::uint32_t> relations;
  while (relations.size() < count) {
    relations.push_back(fields.number<std::uint32_t>());
  }
  return relations;
}

void parse_row(MessageFields fields, RowMessage& row) {
  row.relation = fields.number<std::uint32_t>();
  char part = fields.letter();
  if (part == 'K' || part == 'O') {
    parse_tuple(fields, row.before);
    if (fields.rest().empty()) {
      row.after.clear();
      return;
    }
    part = fields.letter();
  } else {
    row.before.clear();
  }
  if (part != 'N') {
    MessageFields::throw_malformed();
  }
  parse_tuple(fields, row.after);
}

}  // namespace rowtide::postgres
