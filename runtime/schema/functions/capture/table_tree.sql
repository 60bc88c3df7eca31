-- A table and its descendants as of the caller's snapshot. Temporary children
-- are left out, since no other session reads them.
CREATE OR REPLACE FUNCTION penstock.table_tree(root oid) RETURNS SETOF oid
LANGUAGE plpgsql STABLE ROWS 3 SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  level oid[] := array_remove(ARRAY[root], NULL);
  tree oid[] := level;
BEGIN
  WHILE level <> '{}' LOOP
    level := ARRAY(SELECT DISTINCT inhrelid FROM pg_inherits
                   WHERE inhparent = ANY (level) AND inhrelid <> ALL (tree)
                     AND (SELECT relpersistence <> 't' FROM pg_class WHERE oid = inhrelid));
    tree := tree || level;
  END LOOP;
  RETURN QUERY SELECT unnest(tree);
END $$;
