// Between JSON and BSON.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "connectors/mongodb/bson.h"

namespace rowtide::mongodb {

// Writes a user's data as it stands: a member such as "$date" is an ordinary member. A number is
// the first of int, long, double and decimal that holds its value. A `null` that is the whole text
// becomes undefined, to tell it from SQL's NULL. Throws BadRow for what BSON cannot hold.
Tag put_json(Buffer& out, std::string_view json);

enum class Decimals : std::uint8_t { Bare, Tagged };

// Appends relaxed Extended JSON with no spaces, and with every digit of each number.
void append_extended_json(std::string& out, const Element& value,
                          Decimals decimals = Decimals::Bare);

// Reads one value of Extended JSON. Missing if it is none, with the reason in `why`.
Bson parse_extended_json(std::string_view json, std::string* why = nullptr);

}  // namespace rowtide::mongodb
