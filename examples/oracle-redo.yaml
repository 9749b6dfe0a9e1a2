# Copies an Oracle schema, then follows its redo log. Any target will do.
#   export ORACLE_PASSWORD=... REPLICA_PASSWORD=...
#   rowtide check examples/oracle-redo.yaml    # prints the missing grants and ALTER statements
#   rowtide sync examples/oracle-redo.yaml --follow
source: oracle://c%23%23rowtide:${ORACLE_PASSWORD}@erp:1521/SALESPDB  # the user c##rowtide
target: postgres://loader:${REPLICA_PASSWORD}@replica/sales

defaults:
  mode: log

tables:
  SALES.*:
  SALES.TMP_*: {skip: true}
