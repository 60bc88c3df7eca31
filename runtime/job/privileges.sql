-- What the role lacks to use schema penstock, and to read and alter the tables $1.
-- It asks by oid, since a name in a forbidden schema would raise.
WITH part AS (
  SELECT c.oid, c.relkind, c.relowner, c.relnamespace, format('%s.%I', c.relnamespace::regnamespace, c.relname) AS name
  FROM jsonb_to_recordset($1::jsonb) wanted (schema text, "table" text)
  JOIN pg_namespace n ON n.nspname = wanted.schema
  JOIN pg_class root ON (root.relnamespace, root.relname) = (n.oid, wanted."table")
  JOIN pg_class c ON c.oid = ANY (root.oid || ARRAY(SELECT relid::oid FROM pg_partition_tree(root.oid)))),
finding (text) AS (
  SELECT format('%1$I may not create schema penstock: GRANT CREATE ON DATABASE %2$I TO %1$I;', current_user, current_database())
  WHERE to_regnamespace('penstock') IS NULL AND NOT has_database_privilege(current_database(), 'CREATE')
  UNION
  SELECT format('schema penstock belongs to %1$s: GRANT %1$s TO %2$I;', nspowner::regrole, current_user)
  FROM pg_namespace WHERE nspname = 'penstock' AND NOT has_schema_privilege(oid, 'CREATE')
  UNION
  SELECT format('%1$I may not use schema %2$s: GRANT USAGE ON SCHEMA %2$s TO %1$I;', current_user, relnamespace::regnamespace)
  FROM part WHERE NOT has_schema_privilege(relnamespace, 'USAGE')
  UNION
  SELECT format('%1$I does not own %2$s: GRANT %3$s TO %1$I;', current_user, string_agg(name, ', ' ORDER BY name), relowner::regrole)
  FROM part WHERE NOT pg_has_role(relowner, 'USAGE') GROUP BY relowner
  UNION
  SELECT format('%1$I may not read %2$s: GRANT SELECT ON %2$s TO %1$I;', current_user, name)
  FROM part WHERE pg_has_role(relowner, 'USAGE') AND NOT has_table_privilege(oid, 'SELECT')
  UNION
  SELECT format('partition %s is a foreign table', name) FROM part WHERE relkind = 'f')
SELECT json_agg(text ORDER BY text) FROM finding
