-- A running request holds an advisory lock on its id; the log cannot record a crash.
CREATE OR REPLACE FUNCTION penstock.request_state(r penstock.request) RETURNS text
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
  SELECT CASE WHEN r.state <> 'running' OR EXISTS (
           SELECT FROM pg_locks
           WHERE locktype = 'advisory' AND objsubid = 2 AND classid = 1886613100 AND objid = r.id % 2147483647
             AND database = (SELECT oid FROM pg_database WHERE datname = current_database()))
         THEN r.state ELSE 'interrupted' END
$$;
