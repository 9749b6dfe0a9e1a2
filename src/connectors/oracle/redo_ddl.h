// What a DDL statement, as its author typed it, may have done to the rows of its table.
#pragma once

#include <cstdint>
#include <string_view>

namespace rowtide::oracle {

enum class DdlEffect : std::uint8_t {
  None,      // Such as a grant or an index.
  Truncate,  // Of the whole table.
  Unknown,   // Every statement that is not known to be one of the others.
};

DdlEffect effect_of_ddl(std::string_view statement);

}  // namespace rowtide::oracle
