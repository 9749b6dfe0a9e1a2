rowtide_layer(sql USES core)
