#include "engine/change_set.h"

#include <memory>

namespace rowtide {

Cell* ChangeSet::keep(const Route& route, Row row, bool key_only) {
  if (row.empty()) {
    return nullptr;
  }
  const std::size_t width = route.places.size();
  auto* cells = reinterpret_cast<Cell*>(cells_.allocate(width * sizeof(Cell)));
  std::uninitialized_fill_n(cells, width, key_only ? Cell::absent() : Cell());
  if (key_only) {
    for (const std::size_t at : route.plan.key) {
      cells[at] = values_.keep(row[route.places[at]]);
    }
    return cells;
  }
  for (std::size_t at = 0; at < width; ++at) {
    if (route.places[at] != Route::kNotLogged) {
      cells[at] = values_.keep(row[route.places[at]]);
    }
  }
  return cells;
}

void ChangeSet::add(const Route& route, const LogEvent& event) {
  using What = LogEvent::What;
  Change& change = changes_.emplace_back(Change{&route, event.what});
  if (event.what == What::Update || event.what == What::Delete) {
    change.before = keep(route, event.before, route.plan.keyed());
  }
  if (event.what == What::Insert || event.what == What::Update) {
    change.after = keep(route, event.after, false);
  }
}

void ChangeSet::close_transaction(std::string_view position) {
  complete_ = changes_.size();
  position_ = position;
}

void ChangeSet::clear() {
  changes_.clear();
  complete_ = 0;
  position_.clear();
  cells_.clear();
  values_.clear();
}

}  // namespace rowtide
