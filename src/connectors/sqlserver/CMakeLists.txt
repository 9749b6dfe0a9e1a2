rowtide_layer(sqlserver USES odbc)
