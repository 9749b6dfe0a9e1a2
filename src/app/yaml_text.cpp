#include "app/yaml_text.h"

#include <algorithm>
#include <cctype>
#include <sstream>

#include "core/printable.h"
#include "core/text.h"

namespace rowtide::app {
namespace {

bool is_name_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}

// As it stands between double quotes.
std::string escaped(std::string_view text) {
  std::string out;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '"' || text[i] == '\\') {
      out += '\\';
    } else if (text.substr(i).starts_with("${")) {
      out += '$';
    }
    out += text[i];
  }
  return escape_controls(out);
}

std::string variable(std::string name, std::vector<std::string>& variables) {
  std::ranges::replace_if(name, [](char c) { return !is_name_character(c); }, '_');
  return "${" + variables.emplace_back(upper(name)) + "}";
}

}  // namespace

std::string yaml_text(std::string_view text) {
  const bool plain =
      !text.empty() && is_name_character(text.front()) && lower(text) != "null" &&
      std::ranges::all_of(text, [](char c) { return is_name_character(c) || c == '.'; });
  return plain ? std::string(text) : '"' + escaped(text) + '"';
}

std::string yaml_list(const std::vector<std::string>& items) {
  std::vector<std::string> texts(items.size());
  std::ranges::transform(items, texts.begin(), yaml_text);
  return "[" + join(texts, ", ") + "]";
}

std::string yaml_value(const Node& node) {
  if (node.shape != Node::Shape::Map) {
    return yaml_text(node.text);
  }
  std::vector<std::string> pairs;
  pairs.reserve(node.items.size());
  for (const Node& item : node.items) {
    pairs.push_back(yaml_text(item.key) + ": " + yaml_text(item.text));
  }
  return "{" + join(pairs, ", ") + "}";
}

std::string yaml_url(const Url& url, const std::string& prefix,
                     std::vector<std::string>& variables) {
  if (url.is_connection_string()) {
    std::vector<std::string> pairs;
    for (const Attribute& attribute : url.attributes()) {
      pairs.push_back(attribute.is_secret() ? escaped(attribute.name) + "=" +
                                                  variable(prefix + "_" + attribute.name, variables)
                                            : escaped(attribute.text));
    }
    return "\"" + url.scheme() + ":" + join(pairs, ";") + '"';
  }
  const Url safe(url.safe_text());
  const std::size_t query = url.text().find('?');
  const std::string address = safe.text().substr(0, safe.text().find('?'));
  std::string out = escaped(address);
  if (address != url.text().substr(0, query)) {
    out.insert(out.find('@'), ":" + variable(prefix + "_PASSWORD", variables));
  }
  std::istringstream options(query == std::string::npos ? "" : url.text().substr(query + 1));
  char separator = '?';
  for (std::string option; std::getline(options, option, '&'); separator = '&') {
    const std::string name = option.substr(0, option.find('='));
    const bool secret = url.option(name) && !safe.option(name);
    out += separator;
    out +=
        secret ? escaped(name) + "=" + variable(prefix + "_" + name, variables) : escaped(option);
  }
  return '"' + out + '"';
}

}  // namespace rowtide::app
