-- The pages of a table's longest part, and an estimate of all its rows.
CREATE OR REPLACE FUNCTION penstock.table_size(root regclass, OUT pages bigint, OUT rows bigint)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  SELECT coalesce(max(now.pages), 0), coalesce(sum(now.pages * CASE WHEN relpages > 0 AND reltuples > 0 THEN reltuples / relpages ELSE 60 END), 0)
  INTO pages, rows
  FROM pg_class, LATERAL (SELECT pg_relation_size(oid) / current_setting('block_size')::integer AS pages) now
  WHERE oid = ANY (ARRAY(SELECT penstock.table_tree(root)));
END $$;
