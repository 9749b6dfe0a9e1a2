// An endpoint as the user gave it. Drivers get the original text; everything else gets safe text.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/connection_string.h"

namespace rowtide {

// The parts of a server's URL, decoded, for a driver that takes no URL. Each may be empty.
struct ServerAddress {
  std::string user;
  std::string password;
  std::string host;
  std::string port;
  std::vector<Attribute> options;
};

class Url {
 public:
  // Takes SCHEME://[user[:password]@]hosts[/path][?query] or SCHEME:PATH. Registers every password
  // and secret query option with secrets.h before it can fail. Throws Configuration.
  explicit Url(std::string text);

  const std::string& scheme() const { return scheme_; }  // Lower case.

  // True for odbc:CONNECTION-STRING, whose options are its attributes.
  bool is_connection_string() const { return scheme_ == "odbc"; }
  std::vector<Attribute> attributes() const;

  ServerAddress address() const;

  // With its password: for a driver only.
  const std::string& text() const { return text_; }

  // Without its password and secret options, still usable as a URL.
  std::string safe_text() const;

  // The database's name, decoded and without the slash; for SCHEME:PATH (and sqlite:///PATH), the
  // file's path.
  std::string path() const;

  // A query option, decoded.
  std::optional<std::string> option(std::string_view name) const;

  // The same URL without that option, for one that is Rowtide's and not the driver's.
  Url without_option(std::string_view name) const;

 private:
  std::string text_;
  std::string scheme_;
};

// Escapes everything but letters, digits and -._~
std::string percent_encode(std::string_view text);

}  // namespace rowtide
