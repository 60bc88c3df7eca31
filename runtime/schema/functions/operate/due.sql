-- Those of the loads that have changes pending. A thorough look adds all whose changes capture cannot show.
CREATE OR REPLACE FUNCTION penstock.due(loads text[], thorough boolean) RETURNS text[]
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
  RETURN ARRAY(
    SELECT wanted FROM unnest(loads) wanted LEFT JOIN penstock.load l ON l.name = wanted
    WHERE CASE WHEN l.name IS NULL THEN thorough
               WHEN EXISTS (SELECT FROM penstock.backlog(l.name) WHERE images > 0 OR truncated) THEN true
               WHEN thorough THEN l.polled <> '[]' OR l.strategy <> 'direct' AND NOT EXISTS (SELECT FROM penstock.consumer WHERE load = l.name)
                               OR penstock.packages_left(l.name) > 0 OR penstock.rebuild_reason(l.name) IS NOT NULL
               -- A source that was altered or swapped has a new row in the catalog.
               WHEN EXISTS (SELECT FROM penstock.consumer c JOIN pg_class t ON t.oid = to_regclass(c.source)
                            WHERE c.load = l.name AND age(t.xmin) <= age(pg_snapshot_xmin(l.pointer)::xid))
                 THEN penstock.rebuild_reason(l.name) IS NOT NULL END);
END $$;
