// What a declared type means on a source and on a target. SQLite enforces none of them: it only
// derives an affinity from the name, by which it may turn text into numbers and back.
#pragma once

#include <string>
#include <string_view>

#include "core/table.h"

namespace rowtide::sqlite {

// What the values of a source column are taken for until one proves otherwise. With `as_stored`
// its cells are the stored ones, for another SQLite file; a Decimal is then any stored number.
Column source_column(const std::string& name, const std::string& declared, bool as_stored);
bool is_as_stored(const Column& column);

// What a target column of this declared type takes without loss.
Type target_type(const std::string& declared);

// Target::column_type() and Target::named_type().
Type column_type(const Column& source, bool same_engine);
Type named_type(const std::string& spelling);

// True if text that spells a number stays text in such a column.
bool keeps_numbers_as_text(std::string_view declared);

// True for words and an optional (size) that mean a type and nothing else in a column's definition.
bool is_plain_type(std::string_view declared);

// True for a word that ends a column's type, such as NOT or DEFAULT.
bool starts_constraint(std::string_view word);

}  // namespace rowtide::sqlite
