# Inserts and updates every table of a schema in SQL Server, creating those that are missing.
# After the first run, only recently changed rows cross the network.
#   export ORACLE_PASSWORD=... SQLSERVER_PASSWORD=...
#   rowtide check examples/oracle-to-sqlserver.yaml
#   rowtide sync examples/oracle-to-sqlserver.yaml
source: oracle://etl:${ORACLE_PASSWORD}@erp:1521/PROD
target: sqlserver://loader:${SQLSERVER_PASSWORD}@reporting:1433/warehouse

defaults:
  cursor: [LAST_MODIFIED_DATE, ORA_ROWSCN]  # the first that a table has
  deletes: keep                             # looking for deleted rows would read every key

tables:
  SALES.*: {into: "{table}"}
