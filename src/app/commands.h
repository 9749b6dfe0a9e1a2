// The program, from its arguments to its exit status.
#pragma once

#include <string>
#include <vector>

namespace rowtide::app {

// Runs one command and prints its result. `arguments` are without the program's name.
int run(const std::vector<std::string>& arguments);

}  // namespace rowtide::app
