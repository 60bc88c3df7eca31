-- The columns that a source's consumers need, with their names in the shadow
-- table. The type is NULL if the source has lost the column.
CREATE OR REPLACE FUNCTION penstock.captured_columns(source text)
RETURNS TABLE (name name, shadow_name name, type oid)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT c, CASE WHEN c ~ '^(xid|rel|sign|images|logged_at)_*$' THEN (c || '_')::name ELSE c END,
         (SELECT atttypid FROM pg_attribute WHERE attrelid = to_regclass($1) AND attname = c)
  FROM (SELECT DISTINCT unnest(columns) FROM penstock.consumer k WHERE k.source = $1) wanted (c)
  ORDER BY 1;
END $$;
