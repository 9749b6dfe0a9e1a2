pkg_check_modules(UNIXODBC REQUIRED IMPORTED_TARGET odbc)
pkg_check_modules(RE2 REQUIRED IMPORTED_TARGET re2)

rowtide_layer(oracle USES odbc LIBRARIES PkgConfig::RE2 PkgConfig::UNIXODBC)
