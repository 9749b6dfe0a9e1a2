pkg_check_modules(UNIXODBC REQUIRED IMPORTED_TARGET odbc)
pkg_check_modules(ICU REQUIRED IMPORTED_TARGET icu-uc)

rowtide_layer(odbc USES sql LIBRARIES PkgConfig::UNIXODBC PkgConfig::ICU)
