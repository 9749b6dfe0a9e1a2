// Oracle's types, and the ones it gives to other systems' columns.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/type.h"

namespace rowtide::oracle {

// Reads such as "NUMBER(12,2)" or "timestamp(3) with time zone"; nothing for anything else.
std::optional<Type> parse_type(std::string_view spelling);

// Of the same, for a type from the server: one that is not known is text that cannot be read.
Type type_named(const std::string& spelling);

// The native spelling up to its first parenthesis, such as "NUMBER", "LONG RAW" or "TIMESTAMP".
std::string_view base_of(const Type& type);

bool is_readable(const Type& type);

// True for what = cannot compare: CLOB, NCLOB, BLOB, LONG, LONG RAW, JSON and XMLTYPE.
bool is_large(const Type& type);

// With the limits of a column that is written to, where a source's are only promises.
Type as_stored(Type type);

// As Target::column_type.
Type target_type(const Type& source, bool same_engine, bool in_key);

}  // namespace rowtide::oracle
