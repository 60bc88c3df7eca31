-- Penstock's indexes that only one of the tables has: `outdated` on target, or else on fresh.
CREATE OR REPLACE FUNCTION penstock.swap_unmatched_indexes(target regclass, fresh regclass)
RETURNS TABLE (outdated regclass, name name, kind text, method text) LANGUAGE sql STABLE
SET search_path = pg_catalog, pg_temp
AS $$
  SELECT t.id, f.name, f.kind, f.method
  FROM (SELECT * FROM penstock.swap_indexes(target) WHERE ours) t
  FULL JOIN (SELECT * FROM penstock.swap_indexes(fresh) WHERE ours) f USING (shape)
  WHERE t.id IS NULL OR f.id IS NULL
$$;
