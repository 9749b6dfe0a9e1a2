#include "connectors/mongodb/clash.h"

#include <set>
#include <string>

#include "connectors/mongodb/difference.h"
#include "core/text.h"

namespace rowtide::mongodb {
namespace {

// A path of the index that the document is about to overwrite anyway; empty if there is none.
std::string_view path_to_vacate(const Clash& clash, const Element& wanted) {
  for (const Element& part : clash.failure.view()["keyPattern"]) {
    const std::string_view top = part.name.substr(0, part.name.find('.'));
    if (top != kId && wanted[top]) {
      return part.name;
    }
  }
  return {};
}

}  // namespace

bool make_room(Connection& connection, const Bson& update, const Layout& layout,
               const std::vector<Element>& wanted, const std::vector<Clash>& clashes) {
  std::set<std::string> claimed;
  Bson ids = list();
  Bson values = list();
  Bson statements = list();
  for (std::size_t i = 0; i < clashes.size(); ++i) {
    const Element value = clashes[i].failure.view()["keyValue"];
    const std::string_view path = path_to_vacate(clashes[i], wanted[i]);
    if (path.empty() || clashes[i].failure.view()["collation"] ||
        !claimed.insert(identity_of(value)).second) {
      return false;
    }
    Bson equal = doc();
    for (const Element& part : value) {
      equal.add(part.name, doc("$eq", part));
    }
    ids.push(wanted[i][kId]);
    values.push(equal);
    statements.push(doc({{"q", with_id(wanted[i][kId])},
                         {"u", doc("$set", doc(path, "_rowtide_" + random_hex(24)))}}));
  }
  const Bson outsiders = doc({{kId, doc("$nin", ids)}, {"$or", values}});
  const Bson count =
      doc({{"count", layout.table().name.table}, {"query", outsiders}, {"limit", 1}});
  if (connection.run(count)["n"].integer() > 0) {
    return false;
  }
  connection.write(Bson(update).add("updates", statements));
  return true;
}

}  // namespace rowtide::mongodb
