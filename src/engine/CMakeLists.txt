find_package(nlohmann_json REQUIRED)
find_package(ICU REQUIRED COMPONENTS uc)
find_package(OpenSSL REQUIRED)
pkg_check_modules(RE2 REQUIRED IMPORTED_TARGET re2)

rowtide_layer(engine USES core
  LIBRARIES nlohmann_json::nlohmann_json ICU::uc OpenSSL::Crypto PkgConfig::RE2)
