// FreeTDS checks a certificate only if a configuration file tells it to, so Rowtide gives it one.
#pragma once

#include <string>
#include <vector>

#include "core/connection_string.h"

namespace rowtide::sqlserver {

// How to reach a server.
struct Route {
  std::string host;
  std::string port;  // If empty, the server's browser service knows it by `instance`.
  std::string instance;
  bool encrypt = true;
  bool strict = false;  // TLS before anything else (TDS 8).
  bool verify = true;
  std::string certificate;  // A file to trust in place of the system's authorities.
};

// Adds the route to a file in memory that $FREETDSCONF names, and returns what selects it.
std::vector<Attribute> freetds_attributes(const Route& route);

// The value as every version of FreeTDS reads it. Throws Configuration if there is no such way.
std::string freetds_value(const Attribute& attribute);

}  // namespace rowtide::sqlserver
