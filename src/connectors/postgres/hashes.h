// Hashing rows on the server. The hashes are the ones that place rows in hash partitions, so no
// version of PostgreSQL changes them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/type.h"

namespace rowtide::postgres {

struct Hashed {
  Kind kind;
  std::string expression;
};

// A bigint expression, never NULL, that depends on every value and on its place in the list.
std::string hash_expression(const std::vector<Hashed>& values);

// The server's sum of such hashes, modulo 2^64.
std::uint64_t parse_hash_sum(std::string_view digits);

}  // namespace rowtide::postgres
