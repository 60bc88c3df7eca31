-- What a source has logged that a snapshot cannot see. Truncated means that the
-- images do not tell the whole story: there is a gap, or a row from a table that
-- has left the source, or the shadow table is gone. The transactions in moves do not count.
CREATE OR REPLACE FUNCTION penstock.source_backlog(
  source text, since pg_snapshot, moves xid8[], OUT images bigint, OUT truncated boolean, OUT oldest timestamptz)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
  shadow CONSTANT regclass := penstock.shadow_table(source);
BEGIN
  IF shadow IS NULL THEN
    SELECT 0, true INTO images, truncated;
  ELSE
    EXECUTE format('SELECT coalesce(sum(images), 0), coalesce(bool_or(images IS NULL OR rel <> ALL ($2)), false), min(logged_at)
                    FROM %s WHERE xid >= pg_snapshot_xmin($1) AND NOT pg_visible_in_snapshot(xid, $1) AND xid <> ALL ($3)', shadow)
    INTO images, truncated, oldest USING since, ARRAY(SELECT penstock.table_tree(to_regclass(source))), moves;
  END IF;
END $$;

-- What a load has yet to consume, a row a source.
CREATE OR REPLACE FUNCTION penstock.backlog(load text)
RETURNS TABLE (source text, images bigint, truncated boolean, oldest timestamptz)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan AS $$
BEGIN
  RETURN QUERY
  SELECT c.source, b.*
  FROM penstock.consumer c JOIN penstock.load l ON l.name = c.load,
       penstock.source_backlog(c.source, coalesce(l.pointer, c.acknowledged),
         CASE WHEN c.source = ANY (l.archives) THEN penstock.archive_moves(c.source, coalesce(l.pointer, c.acknowledged)) ELSE '{}' END) b
  WHERE c.load = $1 ORDER BY c.source;
END $$;
