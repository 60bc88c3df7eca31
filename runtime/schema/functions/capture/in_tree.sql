-- Whether a table's rows can be written through another table, or another's through it.
CREATE OR REPLACE FUNCTION penstock.in_tree(rel oid) RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN EXISTS (SELECT FROM pg_class WHERE oid = rel AND relkind = 'p')
      OR EXISTS (SELECT FROM pg_inherits WHERE inhrelid = rel)
      OR EXISTS (SELECT FROM pg_inherits WHERE inhparent = rel);
END $$;
