pkg_check_modules(LIBPQ REQUIRED IMPORTED_TARGET libpq)

rowtide_layer(postgres USES sql LIBRARIES PkgConfig::LIBPQ)
