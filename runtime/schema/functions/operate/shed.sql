-- Drops the pending changes of each load that has more than so many bytes of them in one
-- source, and returns those loads. Their fingerprint then differs, so they compare in full.
-- It waits for no deploy: one that polls for the shadow table would be waiting for this in turn.
CREATE OR REPLACE FUNCTION penstock.shed(most bigint) RETURNS text[]
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off SET lock_timeout = '500ms' AS $$
DECLARE
  c record;
  pending bigint;
  shed text[];
BEGIN
  FOR c IN
    SELECT load, source, acknowledged, shadow
    FROM (SELECT name AS source, to_regclass(format('penstock.%I', shadow)) AS shadow FROM penstock.source OFFSET 0) s
    JOIN penstock.consumer USING (source) JOIN penstock.load l ON l.name = load
    WHERE pg_table_size(shadow) > most AND l.strategy <> 'migration' ORDER BY hashtext(source), load
  LOOP
    PERFORM FROM penstock.consumer WHERE (load, source) = (c.load, c.source) FOR UPDATE SKIP LOCKED;
    CONTINUE WHEN NOT FOUND;
    EXECUTE format('SELECT sum(pg_column_size(batch) + 50) FROM %s WHERE xid >= pg_snapshot_xmin($1) AND NOT pg_visible_in_snapshot(xid, $1)', c.shadow)
    INTO pending USING c.acknowledged;
    CONTINUE WHEN coalesce(pending, 0) <= most;
    UPDATE penstock.consumer SET shed_at = clock_timestamp(), acknowledged = pg_current_snapshot(), cluster = (pg_control_system()).system_identifier
    WHERE (load, source) = (c.load, c.source);
    PERFORM penstock.purge_source(c.source);
    shed := array_remove(shed, c.load) || c.load;
  END LOOP;
  RETURN shed;
EXCEPTION WHEN lock_not_available THEN
  RETURN NULL; -- the next caller does it
END $$;
