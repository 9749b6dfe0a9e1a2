pkg_check_modules(MONGOC REQUIRED IMPORTED_TARGET libmongoc-1.0)

rowtide_layer(mongodb USES core LIBRARIES PkgConfig::MONGOC)
