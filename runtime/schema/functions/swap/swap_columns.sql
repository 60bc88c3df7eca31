-- A table's columns, in a form that compares across tables.
CREATE OR REPLACE FUNCTION penstock.swap_columns(relation regclass)
RETURNS TABLE (attnum smallint, place bigint, name name, type text) LANGUAGE plpgsql STABLE
SET search_path = pg_catalog, pg_temp
AS $$
#variable_conflict use_column
BEGIN
  RETURN QUERY
  SELECT attnum, row_number() OVER (ORDER BY attnum), attname,
         concat_ws(' ', atttypid, atttypmod, attcollation)
  FROM pg_attribute
  WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped;
END
$$;
