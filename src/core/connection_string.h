// ODBC connection strings: NAME=VALUE pairs between semicolons, where a value may stand in braces.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rowtide {

struct Attribute {
  std::string name;
  std::string value;
  std::string text;  // The whole pair, as it was written.

  bool is_secret() const;
};

// Registers the secrets among them before it can fail. Throws Configuration.
std::vector<Attribute> parse_attributes(std::string_view connection_string);

// Ignores case. Of several the first counts, as it does for a driver.
std::optional<std::string> find_attribute(const std::vector<Attribute>& attributes,
                                          std::string_view name);

// `value` as it must be written after NAME=, in braces only if it needs them.
std::string attribute_value(std::string_view value);

// `value` as it must be written between braces.
std::string inside_braces(std::string_view value);

// True if an option or attribute of this name holds a password or the like.
bool names_a_secret(std::string_view name);

}  // namespace rowtide
