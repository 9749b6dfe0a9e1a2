// `rowtide init`: a commented pipeline file for a source, ready to run.
#pragma once

#include <string>

#include "app/command_line.h"
#include "app/pipeline_file.h"
#include "core/source.h"

namespace rowtide::app {

// Reads the source's catalog and leaves the target alone. The text holds no secret.
std::string draft_pipeline(const CommandLine& line, const Setup& setup, Source& source);

}  // namespace rowtide::app
