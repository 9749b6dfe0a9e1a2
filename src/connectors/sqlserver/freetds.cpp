#include "connectors/sqlserver/freetds.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <mutex>
#include <set>

#include "core/error.h"
#include "core/row_hash.h"

namespace rowtide::sqlserver {
namespace {

constexpr const char* kVariable = "FREETDSCONF";

void append(int file, std::string_view text) {
  if (write(file, text.data(), text.size()) != std::ssize(text)) {
    throw Error(ErrorKind::Failed, "could not write the configuration for FreeTDS");
  }
}

// It starts with the user's own file, whose servers an odbc: endpoint may name.
int make_configuration() {
  const int file = memfd_create("freetds.conf", MFD_CLOEXEC);
  const char* own = std::getenv(kVariable);  // NOLINT(concurrency-mt-unsafe)
  if (const int source = own == nullptr ? -1 : open(own, O_RDONLY | O_CLOEXEC); source >= 0) {
    std::array<char, 4096> block{};
    for (ssize_t size = 0; (size = read(source, block.data(), block.size())) > 0;) {
      append(file, {block.data(), static_cast<std::size_t>(size)});
    }
    close(source);
  }
  setenv(kVariable, fmt::format("/proc/self/fd/{}", file).c_str(), 1);
  return file;
}

std::string setting(const char* name, const std::string& value) {
  if (value.find_first_of(";#\r\n") != std::string::npos) {
    throw Error(ErrorKind::Configuration,
                fmt::format("FreeTDS takes no ;, # or line break in its {}", name),
                "Correct the URL, or install Microsoft's driver.");
  }
  return fmt::format("{} = {}\n", name, value);
}

std::string settings_of(const Route& route) {
  if (!route.certificate.empty() && access(route.certificate.c_str(), R_OK) != 0) {
    throw Error(ErrorKind::Configuration,
                fmt::format("the certificate {} cannot be read", route.certificate),
                "Give ServerCertificate the path of a PEM file.");
  }
  if (route.strict) {
    throw Error(ErrorKind::Configuration, "Encrypt=strict needs Microsoft's driver",
                "Install msodbcsql18, or leave the option out: the default encrypts and verifies.");
  }
  const std::string authorities = route.certificate.empty() ? "system" : route.certificate;
  return setting("host", route.host) +
         (route.port.empty() ? setting("instance", route.instance) : setting("port", route.port)) +
         setting("tds version", "7.4") + setting("connect timeout", "15") +
         setting("encryption", route.encrypt ? "require" : "request") +
         setting("ca file", route.encrypt && route.verify ? authorities : "") +
         setting("check certificate hostname", "yes");
}

}  // namespace

std::vector<Attribute> freetds_attributes(const Route& route) {
  static std::mutex mutex;
  static std::set<std::string> written;
  const std::string settings = settings_of(route);
  // Were the file not found, FreeTDS would take this for a host; no such host can exist.
  const std::string name =
      fmt::format("rowtide-{:x}.invalid", hash_cells(std::array{Cell::of_text(settings)}).low);
  const std::lock_guard guard(mutex);
  static const int file = make_configuration();
  if (written.insert(name).second) {
    append(file, fmt::format("\n[{}]\n{}", name, settings));
  }
  return {{"Servername", name}, {"ClientCharset", "UTF-8"}};
}

// Before 1.4 a doubled } stays doubled, and from 1.4 a single one ends the value.
std::string freetds_value(const Attribute& attribute) {
  const std::string& value = attribute.value;
  if (value.find(';') == std::string::npos && !value.starts_with('{') && !value.starts_with(' ') &&
      !value.ends_with(' ')) {
    return value;
  }
  if (value.find('}') != std::string::npos) {
    throw Error(ErrorKind::Configuration,
                fmt::format("FreeTDS cannot take the mix of braces and semicolons or spaces in {}",
                            attribute.name),
                "Install Microsoft's driver, or choose a value without }.");
  }
  return "{" + value + "}";
}

}  // namespace rowtide::sqlserver
