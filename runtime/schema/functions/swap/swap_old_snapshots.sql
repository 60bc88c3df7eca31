-- Who may hold a snapshot that misses rows written before filled_by. `transaction`
-- is NULL for a standby. Every column read here is visible without privilege,
-- except leader_pid; another role's parallel workers are therefore counted.
CREATE OR REPLACE FUNCTION penstock.swap_old_snapshots(filled_by xid8)
RETURNS TABLE (holder text, transaction text, oldest xid) LANGUAGE sql
SET search_path = pg_catalog, pg_temp
AS $$
  SELECT pg_stat_clear_snapshot();

  WITH locks AS MATERIALIZED (SELECT * FROM pg_locks WHERE granted),
  harmless (pid) AS (
    SELECT pg_backend_pid()
    UNION ALL
    SELECT pid FROM pg_stat_get_progress_info('VACUUM')
    UNION ALL
    -- Penstock's requests lock what they read before they take a snapshot.
    SELECT pid FROM locks WHERE locktype = 'advisory' AND (classid, objid, objsubid) = (1886613099, 0, 2)
  )
  SELECT 'pid ' || a.pid, l.virtualxid, a.backend_xmin
  FROM pg_stat_get_activity(NULL) a
  LEFT JOIN locks l ON l.pid = a.pid AND l.virtualxid = l.virtualtransaction AND a.datid IS NOT NULL
  WHERE age(a.backend_xmin) > age(filled_by::xid)
    AND a.usesysid IS NOT NULL -- autovacuum has no user
    AND (a.datid IS NULL -- a standby's sender has no database
      OR a.datid = (SELECT oid FROM pg_database WHERE datname = current_database()) AND l.pid IS NOT NULL)
    AND NOT EXISTS (SELECT FROM harmless h WHERE h.pid IN (a.pid, a.leader_pid))
  UNION ALL
  SELECT 'replication slot ' || slot_name, NULL, xmin
  FROM pg_replication_slots
  WHERE slot_type = 'physical' AND age(xmin) > age(filled_by::xid)
$$;
