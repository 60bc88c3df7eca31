-- A table's indexes. `method` is the definition from USING on. `shape` pairs one
-- of ours with its counterpart on another table, whatever options the user set.
CREATE OR REPLACE FUNCTION penstock.swap_indexes(relation regclass)
RETURNS TABLE (id regclass, name name, ours boolean, kind text, method text, shape text)
LANGUAGE plpgsql STABLE
SET search_path = pg_catalog, pg_temp
AS $$
#variable_conflict use_column
BEGIN
  RETURN QUERY
  SELECT c.oid::regclass, c.relname,
         EXISTS (SELECT FROM pg_description
                 WHERE objoid = c.oid AND classoid = c.tableoid AND description = 'Built by Penstock.'),
         kind, method, kind || regexp_replace(method, ' WITH \([^()]*\)$', '')
  FROM pg_index i
  JOIN pg_class c ON c.oid = i.indexrelid,
  concat(CASE WHEN i.indisunique THEN 'UNIQUE ' END, 'INDEX') kind,
  substr(pg_get_indexdef(c.oid), length(format('CREATE %s %I ON %s ', kind, c.relname, relation)) + 1) method
  WHERE i.indrelid = relation;
END
$$;
