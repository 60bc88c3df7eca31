-- Makes this transaction part of a request. Its locks say that the request is
-- alive, and that the transaction locked what it reads before taking a snapshot.
CREATE OR REPLACE PROCEDURE penstock.join_request(id bigint)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  PERFORM set_config('penstock.request', id::text, true), pg_advisory_xact_lock_shared(1886613099, 0),
          pg_advisory_xact_lock_shared(1886613100, (id % 2147483647)::integer);
  IF EXISTS (SELECT FROM penstock.cancellation WHERE request = id) THEN
    RAISE object_not_in_prerequisite_state USING MESSAGE = 'the request was cancelled';
  END IF;
END $$;
