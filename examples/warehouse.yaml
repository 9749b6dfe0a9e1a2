# Feeds a reporting database from a shop, with personal data masked on the way.
#   export SHOP_PASSWORD=... MASK_KEY=...
#   rowtide check examples/warehouse.yaml
#   rowtide sync examples/warehouse.yaml
source: postgres://reader:${SHOP_PASSWORD}@shop-db/shop
target: postgres://loader@reporting-db/warehouse
mask_key: ${MASK_KEY}

defaults:
  cursor: [updated_at, modified]  # the first that a table has; with neither, it is copied in full
  deletes: soft                   # keep deleted rows, with _deleted_at set

tables:
  public.*:
  tmp_*: {skip: true}
  customers:
    exclude: [password_hash]
    transform:
      email: [trim, lower, hash]  # equal addresses stay equal, so joins hold
      phone: keep_last(4)
      born: year
  events:
    cursor: id                    # rows are only ever added
    deletes: keep                 # the shop prunes them; the warehouse does not
