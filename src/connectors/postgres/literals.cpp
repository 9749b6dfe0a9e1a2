#include "connectors/postgres/literals.h"

#include <fmt/core.h>

#include <cmath>

#include "core/calendar.h"
#include "core/convert.h"
#include "core/error.h"

namespace rowtide::postgres {
namespace {

std::string enclose(std::string_view text, char quote) {
  std::string out(1, quote);
  out.reserve(text.size() + 2);
  for (const char c : text) {
    if (c == '\0') {
      throw Error(ErrorKind::Configuration, "PostgreSQL takes no NUL character in a name or text");
    }
    out.append(c == quote ? 2 : 1, c);
  }
  return out += quote;
}

// PostgreSQL takes no sign on a year: it counts backwards from 1 BC.
void append_moment_input(std::string& out, const Cell& cell) {
  const std::size_t start = out.size();
  append_moment(out, cell, 6);
  const std::int64_t year = year_of(cell);
  if (year < 1 || year > 9999) {
    const std::size_t year_end = out.find('-', start + 1);
    out.replace(start, year_end - start, fmt::format("{:04}", year < 1 ? 1 - year : year));
    out += year < 1 ? " BC" : "";
  }
}

}  // namespace

std::string quote_name(std::string_view name) {
  return enclose(name, '"');
}

std::string quote_table(const TableName& name) {
  return (name.schema.empty() ? "" : quote_name(name.schema) + ".") + quote_name(name.table);
}

std::string quote_text(std::string_view text) {
  return enclose(text, '\'');
}

std::string quote_names(const std::vector<std::string>& names) {
  std::string out;
  for (const std::string& name : names) {
    out += (out.empty() ? "" : ", ") + quote_name(name);
  }
  return out;
}

void append_input(std::string& out, const Cell& cell) {
  if (is_moment(cell.kind) && !cell.is_infinite()) {
    append_moment_input(out, cell);
  } else if (cell.kind == Kind::Time) {
    append_moment(out, cell, 6);
  } else {
    append_text(out, cell);
  }
}

std::string quote_cell(const Cell& cell) {
  if (cell.is_null()) {
    return "NULL";
  }
  std::string text;
  append_input(text, cell);
  return quote_text(text);
}

std::string quote_bound(const Cell& cell) {
  return quote_cell(cell) + (cell.kind == Kind::Int ? "::int8" : "");
}

std::string list_text(const std::vector<std::string>& elements) {
  std::string out = "{";
  for (const std::string& element : elements) {
    out += out.size() == 1 ? "\"" : ",\"";
    for (const char c : element) {
      if (c == '"' || c == '\\') {
        out += '\\';
      }
      out += c;
    }
    out += '"';
  }
  return out += '}';
}

std::vector<std::string> parse_list(std::string_view text) {
  std::vector<std::string> elements;
  while (text.size() > 2) {
    text.remove_prefix(1);
    take_element(text, ",}", elements.emplace_back());
  }
  return elements;
}

bool take_element(std::string_view& text, std::string_view stops, std::string& element) {
  element.clear();
  if (!text.starts_with('"')) {
    const std::size_t end = std::min(text.find_first_of(stops), text.size());
    element.assign(text.substr(0, end));
    text.remove_prefix(end);
    return false;
  }
  std::size_t at = 1;
  for (; at + 1 < text.size(); ++at) {
    if (text[at] == '\\' || (text[at] == '"' && text[at + 1] == '"')) {
      ++at;
    } else if (text[at] == '"') {
      break;
    }
    element += text[at];
  }
  text.remove_prefix(std::min(at + 1, text.size()));
  return true;
}

}  // namespace rowtide::postgres
