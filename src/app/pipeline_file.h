// The top level of a pipeline file.
#pragma once

#include <string>

#include "app/substitution.h"
#include "core/url.h"
#include "engine/pipeline.h"

namespace rowtide::app {

inline constexpr int kMaxWorkers = 256;

// All that a command runs on.
struct Setup {
  Url source;
  Url target;
  Pipeline pipeline;
};

// `path` gives the default name, the folder of ${file:PATH} and the start of each message. A `name`
// takes the place of the file's own. Throws Configuration.
Setup parse_pipeline(const std::string& yaml, const std::string& path, const Parameters& overrides,
                     const std::string& name = {});

// A path without its folder and its extension.
std::string stem_of(const std::string& path);

}  // namespace rowtide::app
