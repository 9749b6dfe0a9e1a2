pkg_check_modules(UNIXODBC REQUIRED IMPORTED_TARGET odbc)

rowtide_layer(any_odbc USES odbc LIBRARIES PkgConfig::UNIXODBC)
