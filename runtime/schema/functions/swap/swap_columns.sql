-- A table's columns, in a form that compares across tables.
CREATE OR REPLACE FUNCTION penstock.swap_columns(relation regclass)
RETURNS TABLE (attnum smallint, place bigint, name name, type text) LANGUAGE sql STABLE
SET search_path = pg_catalog, pg_temp
AS $$
  SELECT attnum, row_number() OVER (ORDER BY attnum), attname,
         concat_ws(' ', atttypid, atttypmod, attcollation)
  FROM pg_attribute
  WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped
$$;
