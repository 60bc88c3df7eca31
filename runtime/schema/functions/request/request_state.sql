-- The log cannot record a crash. A running request holds an advisory lock on its
-- id, or has yet to get its load's lock.
CREATE OR REPLACE FUNCTION penstock.request_state(r penstock.request) RETURNS text
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
  SELECT CASE WHEN r.state <> 'running' OR EXISTS (
           SELECT FROM pg_locks
           WHERE database = (SELECT oid FROM pg_database WHERE datname = current_database())
             AND (locktype = 'advisory' AND objsubid = 2 AND classid = 1886613100 AND objid = r.id % 2147483647
               OR NOT granted AND pid = r.pid))
         THEN r.state ELSE 'interrupted' END
$$;
