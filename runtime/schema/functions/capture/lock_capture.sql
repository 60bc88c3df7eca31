-- Waits out the writers of some sources and the readers of their shadow tables.
-- Tables to be dropped, or to lose a trigger, are locked outright. It is one call,
-- so that no table stays locked during the wait for another.
CREATE OR REPLACE FUNCTION penstock.lock_capture(sources text[], dropping regclass[]) RETURNS void
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
  SELECT penstock.lock_politely(array_agg(rel ORDER BY turn, rel), array_agg(mode ORDER BY turn, rel))
  FROM (SELECT 1, unnest(dropping), 'ACCESS EXCLUSIVE'
        UNION ALL SELECT 2, to_regclass(s), 'SHARE ROW EXCLUSIVE' FROM unnest(sources) s
        UNION ALL SELECT 3, penstock.shadow_table(s), 'ACCESS EXCLUSIVE' FROM unnest(sources) s) l (turn, rel, mode)
  WHERE rel IN (SELECT oid FROM pg_class WHERE relkind IN ('r', 'p'))
$$;
