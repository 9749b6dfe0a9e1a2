#include "connectors/mongodb/unique_id.h"

#include <set>

namespace rowtide::mongodb {
namespace {

bool touches_id(const Element& names) {
  const auto is_id = [](std::string_view path) { return path == kId || path.starts_with("_id."); };
  for (const Element& name : names) {
    if (names.tag == Tag::Array ? is_id(name.text()) : is_id(name.name)) {
      return true;
    }
  }
  return is_id(names.text());
}

}  // namespace

bool keeps_id_unique(const Element& pipeline, bool unique) {
  static const std::set<std::string_view> kChoosing{"$match", "$sort", "$limit", "$skip"};
  for (const Element& item : pipeline) {
    const Element stage = item.first();
    if (stage.name == "$group" || stage.name == "$sortByCount" || stage.name == "$bucket") {
      unique = true;
    } else if (stage.name == "$project") {
      unique = unique && (!touches_id(stage) || stage[kId].integer() != 0);
    } else if (stage.name == "$set" || stage.name == "$addFields" || stage.name == "$unset") {
      unique = unique && !touches_id(stage);
    } else if (stage.name == "$lookup" || stage.name == "$graphLookup") {
      unique = unique && !touches_id(stage["as"]);
    } else {
      unique = unique && kChoosing.contains(stage.name);
    }
  }
  return unique;
}

bool has_unique_id(const Catalog& catalog, const std::string& name) {
  const auto found = catalog.find(name);
  if (found == catalog.end() || found->second.type != "view") {
    return found != catalog.end() && found->second.type == "collection";
  }
  const Element options = found->second.options.view();
  return keeps_id_unique(options["pipeline"],
                         has_unique_id(catalog, std::string(options["viewOn"].text())));
}

}  // namespace rowtide::mongodb
