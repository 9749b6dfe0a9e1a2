pkg_check_modules(MONGOC REQUIRED IMPORTED_TARGET libmongoc-1.0)
find_package(simdjson REQUIRED)

rowtide_layer(mongodb USES core LIBRARIES PkgConfig::MONGOC simdjson::simdjson)
