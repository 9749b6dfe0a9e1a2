#include "connectors/mongodb/lookup.h"

#include <algorithm>
#include <map>

#include "connectors/mongodb/cursor.h"

namespace rowtide::mongodb {
namespace {

constexpr std::size_t kBudgetBytes = std::size_t{8} * 1024 * 1024;
constexpr std::size_t kFarthestReach = 16'384;

std::string address_of(std::string_view collection, const Element& id) {
  return (std::string(collection) += '\0') += identity_of(id);
}

}  // namespace

Element Lookup::current(std::span<const Element> events) {
  while (covered_ == nullptr || events.data() >= covered_) {
    const auto some = events.first(std::min(reach_, events.size()));
    if (fetch(some)) {
      covered_ = some.data() + some.size();
      reach_ = std::min(arena_.used() < kBudgetBytes / 4 ? reach_ * 2 : reach_, kFarthestReach);
    } else {
      reach_ = std::max<std::size_t>(std::min(some.size() / 2, documents_.size() / 2), 1);
    }
  }
  const Element& event = events[0];
  const auto found =
      documents_.find(address_of(event["ns"]["coll"].text(), event["documentKey"][kId]));
  return found == documents_.end() ? Element() : found->second;
}

// False if their documents are too large to hold at once.
bool Lookup::fetch(std::span<const Element> events) {
  documents_.clear();
  arena_.clear();
  std::map<std::string_view, Bson> wanted;
  for (const Element& event : events) {
    if (event["operationType"].text() == "update" && event["fullDocument"].tag != Tag::Document) {
      Bson& ids = wanted[event["ns"]["coll"].text()];
      (ids ? ids : ids = list()).push(event["documentKey"][kId]);
    }
  }
  const Bson concern = database_.majority();
  const Lease connection = database_.lease();
  for (const auto& [collection, ids] : wanted) {
    Cursor cursor(*connection, doc({{"find", collection},
                                    {"filter", doc(kId, doc("$in", ids))},
                                    {"batchSize", kFewDocuments},
                                    {"readConcern", concern}}));
    while (const Element batch = cursor.next_batch()) {
      for (const Element& document : batch) {
        if (arena_.used() > kBudgetBytes && events.size() > 1) {
          return false;
        }
        documents_[address_of(collection, document[kId])] =
            Element::document(arena_.copy(document.bytes));
      }
    }
  }
  return true;
}

}  // namespace rowtide::mongodb
