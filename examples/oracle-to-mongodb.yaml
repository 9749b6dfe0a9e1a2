# Keeps a collection in step with an Oracle table, by its dates and on the database's clock.
#   export ORACLE_PASSWORD=... MASK_KEY=...
#   rowtide check examples/oracle-to-mongodb.yaml
#   rowtide sync examples/oracle-to-mongodb.yaml
source: oracle://etl:${ORACLE_PASSWORD}@erp:1521/PROD
target: mongodb://docs/people
mask_key: ${MASK_KEY}

tables:
  HR.EMPLOYEES:
    into: staff
    cursor: UPDATE_DATE
    created: CREATION_DATE    # stands in while UPDATE_DATE is NULL
    change_column: CDC_TYPE   # CREATE or UPDATE
    transform:
      EMAIL: [trim, lower, hash]
