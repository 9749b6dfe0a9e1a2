// Names and messages come from servers and files, and must not steer the terminal that shows them.
#pragma once

#include <string>
#include <string_view>

namespace rowtide {

// `text` scrubbed of secrets and on one line, with every control character written as an escape.
std::string printable(std::string_view text);

// `text` with each control character, and each byte that is not UTF-8, as an escape that is valid
// in YAML: \x1b or \u202e. Backslashes are left as they are.
std::string escape_controls(std::string_view text);

}  // namespace rowtide
