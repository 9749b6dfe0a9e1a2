# Streams one region's orders into MongoDB as they are committed. The source needs
# wal_level = logical. Passwords come from ~/.pgpass.
#   rowtide sync examples/live-documents.yaml --follow
#   rowtide sync examples/live-documents.yaml --follow --param region=US
source: postgres://replicator@shop-db/shop
target: mongodb://docs-db/shop
params: {region: EU}

defaults:
  mode: log

tables:
  orders:
    where: region = '${region}'
    into: orders_${region}
