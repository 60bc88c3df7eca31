-- The triggers that a source should have, in pg_trigger's terms. A type is the
-- sum of 1 for each row, 4 INSERT, 8 DELETE, 16 UPDATE and 32 TRUNCATE.
CREATE OR REPLACE FUNCTION penstock.wanted_triggers(source text)
RETURNS TABLE (rel oid, type integer, enabled "char", conditional boolean)
LANGUAGE plpgsql STABLE ROWS 5 SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  root CONSTANT oid := to_regclass(source);
BEGIN
  IF penstock.in_tree(root) THEN
    -- A foreign table gets only what PostgreSQL clones to it.
    RETURN QUERY SELECT c.oid, t, 'A'::"char", false FROM pg_class c, unnest('{29, 32}'::integer[]) t
    WHERE c.oid = ANY (ARRAY(SELECT penstock.table_tree(root))) AND (relkind <> 'f' OR relispartition AND t = 29);
  ELSIF root IS NOT NULL THEN
    RETURN QUERY VALUES (root, 4, 'O'::"char", false), (root, 8, 'O', false), (root, 16, 'O', false),
                        (root, 29, 'R', true), (root, 32, 'A', false);
  END IF;
END $$;
