-- Ends the transactions of a request that is to be cancelled, and returns whether it is over.
CREATE OR REPLACE FUNCTION penstock.end_request(id bigint) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  r CONSTANT penstock.request := r FROM penstock.request r WHERE r.id = $1;
BEGIN
  PERFORM pg_terminate_backend(pid) FROM pg_locks
  WHERE database = (SELECT oid FROM pg_database WHERE datname = current_database()) AND r.state = 'running'
    AND (locktype = 'advisory' AND objsubid = 2 AND classid = 1886613100 AND objid = r.id % 2147483647
      OR NOT granted AND pid = r.pid AND relation = to_regclass((penstock.deployed(r.load)).work_tables[1]));
  IF FOUND THEN RETURN false; END IF;
  UPDATE penstock.request q SET state = 'cancelled', error = 'the request was cancelled', finished_at = clock_timestamp()
  WHERE q.id = $1 AND state IN ('queued', 'running');
  RETURN true;
END $$;
