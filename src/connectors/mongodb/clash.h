// Updates that a user's unique index refuses only because the documents are trading values.
#pragma once

#include <cstddef>
#include <vector>

#include "connectors/mongodb/connection.h"
#include "connectors/mongodb/layout.h"

namespace rowtide::mongodb {

struct Clash {
  std::size_t place = 0;  // Of the statement among those sent.
  Bson failure;           // Its entry of `writeErrors`.
};

// Puts a placeholder into the indexed field of each stored document, so that updating them all to
// `wanted` (one for each clash) then succeeds. Nothing is deleted, and a rerun mends what a crash
// leaves. False, with nothing changed, if that would not help. `update` is the command's head.
bool make_room(Connection& connection, const Bson& update, const Layout& layout,
               const std::vector<Element>& wanted, const std::vector<Clash>& clashes);

}  // namespace rowtide::mongodb
