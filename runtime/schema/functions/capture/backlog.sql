-- What a load has yet to consume, a row a source. Truncated means that the images
-- do not tell the whole story: there is a gap, or a row from a table that
-- has left the source, or the shadow table is gone.
CREATE OR REPLACE FUNCTION penstock.backlog(load text)
RETURNS TABLE (source text, images bigint, truncated boolean, oldest timestamptz)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
  shadow regclass;
  since pg_snapshot;
BEGIN
  FOR source, shadow, since IN
    SELECT c.source, penstock.shadow_table(c.source),
           coalesce((SELECT pointer FROM penstock.load WHERE name = $1), c.acknowledged)
    FROM penstock.consumer c WHERE c.load = $1 ORDER BY c.source
  LOOP
    IF shadow IS NULL THEN
      SELECT 0, true, NULL INTO images, truncated, oldest;
    ELSE
      EXECUTE format('SELECT coalesce(sum(images), 0), coalesce(bool_or(images IS NULL OR rel <> ALL ($2)), false), min(logged_at)
                      FROM %s WHERE xid >= pg_snapshot_xmin($1) AND NOT pg_visible_in_snapshot(xid, $1)', shadow)
      INTO images, truncated, oldest USING since, ARRAY(SELECT penstock.table_tree(to_regclass(source)));
    END IF;
    RETURN NEXT;
  END LOOP;
END $$;
