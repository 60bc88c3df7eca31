-- Acknowledges a load's pointer, and deletes the changes that every consumer has
-- acknowledged. Call it in a READ COMMITTED transaction of its own.
CREATE OR REPLACE FUNCTION penstock.purge(load text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off
SET plan_cache_mode = force_generic_plan AS $$
BEGIN
  UPDATE penstock.consumer c SET acknowledged = l.pointer, cluster = (pg_control_system()).system_identifier
  FROM penstock.load l
  WHERE l.name = $1 AND c.load = $1 AND pg_snapshot_xmax(l.pointer) <= pg_snapshot_xmax(pg_current_snapshot());

  PERFORM penstock.purge_source(source) FROM (SELECT source FROM penstock.consumer c WHERE c.load = $1 ORDER BY hashtext(source)) consumed;
END $$;

CREATE OR REPLACE FUNCTION penstock.purge_source(consumed text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
  this_cluster CONSTANT bigint := system_identifier FROM pg_control_system();
  shadow regclass;
  snapshots pg_snapshot[];
  horizon xid8;
BEGIN
  -- Purges take turns, so that the last one sees every acknowledgement.
  PERFORM pg_advisory_xact_lock(1886613111, hashtext(consumed));
  -- A snapshot restored from another cluster says nothing of this one's changes.
  SELECT array_agg(acknowledged), min(pg_snapshot_xmax(acknowledged)), penstock.shadow_table(consumed)
  INTO snapshots, horizon, shadow FROM penstock.consumer WHERE source = consumed
  HAVING bool_and(cluster = this_cluster AND pg_snapshot_xmax(acknowledged) <= pg_snapshot_xmax(pg_current_snapshot()));
  IF shadow IS NULL THEN RETURN; END IF;
  EXECUTE format('DELETE FROM %s WHERE xid < $1 AND %s', shadow,
                 (SELECT string_agg(DISTINCT format('pg_visible_in_snapshot(xid, %L)', s), ' AND ') FROM unnest(snapshots) s))
  USING horizon;
END $$;
