// Whether `_id` is sure to be unique in what a view or a query gives. If it were taken for a key
// after an $unwind, documents would overwrite each other.
#pragma once

#include <string>

#include "connectors/mongodb/database.h"

namespace rowtide::mongodb {

// `unique` says whether it is so in the pipeline's input.
bool keeps_id_unique(const Element& pipeline, bool unique);

bool has_unique_id(const Catalog& catalog, const std::string& name);

}  // namespace rowtide::mongodb
