// `rowtide demo`: the main job on a small shop in SQLite, in a new scratch folder.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "app/outcome.h"

namespace rowtide::app {

// Runs real commands through `execute` and tells each one, with its result, to `say`. Returns the
// closing words, and leaves the process in the folder. Throws if a step does not end as it should.
std::string run_demo(void (*say)(std::string_view text),
                     Outcome (*execute)(const std::vector<std::string>& arguments));

}  // namespace rowtide::app
