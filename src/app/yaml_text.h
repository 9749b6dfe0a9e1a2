// Values as YAML that a pipeline file reads back unchanged, whatever characters they hold.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "app/node.h"
#include "core/url.h"

namespace rowtide::app {

std::string yaml_text(std::string_view text);
std::string yaml_list(const std::vector<std::string>& items);
std::string yaml_value(const Node& node);  // Text, or a map of texts.

// With a ${PREFIX_NAME} in place of each secret. Their names are added to `variables`.
std::string yaml_url(const Url& url, const std::string& prefix,
                     std::vector<std::string>& variables);

}  // namespace rowtide::app
