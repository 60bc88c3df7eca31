-- Why drop-insert might fail on the table $1, or harm another database, where a plain rewrite would not.
WITH member AS (SELECT root AS rel FROM to_regclass($1) root UNION SELECT relid FROM pg_partition_tree(to_regclass($1)))
SELECT ARRAY(
  SELECT format('constraint %I is not valid', conname) FROM pg_constraint WHERE conrelid IN (TABLE member) AND NOT convalidated
  UNION
  SELECT format('publication %I would pass on a TRUNCATE and all kept rows', pubname) FROM pg_publication_tables
  WHERE (schemaname, tablename) IN (SELECT nspname, relname FROM member JOIN pg_class c ON c.oid = rel JOIN pg_namespace n ON n.oid = relnamespace)
  ORDER BY 1)
