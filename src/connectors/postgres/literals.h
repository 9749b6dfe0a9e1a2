// Names and values as PostgreSQL's parser and input functions read them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/cell.h"
#include "core/table.h"

namespace rowtide::postgres {

// These throw Configuration for a NUL, which would cut the statement short.
std::string quote_name(std::string_view name);
std::string quote_table(const TableName& name);
std::string quote_text(std::string_view text);

// "a", "b"
std::string quote_names(const std::vector<std::string>& names);

// A value that is neither NULL nor Absent, as the input function of its type takes it.
void append_input(std::string& out, const Cell& cell);

// Quoted and without a type, or NULL.
std::string quote_cell(const Cell& cell);

// The same for comparing with a column, outside whose range an integer may lie.
std::string quote_bound(const Cell& cell);

// The text form of a one-dimensional array, and back. A NULL element reads as "NULL".
std::string list_text(const std::vector<std::string>& elements);
std::vector<std::string> parse_list(std::string_view text);

// Takes one element of an array or field of a record off the front of `text`, up to but without
// one of `stops`, and undoes its quoting. Returns whether it had any.
bool take_element(std::string_view& text, std::string_view stops, std::string& element);

}  // namespace rowtide::postgres
