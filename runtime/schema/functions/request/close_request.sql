-- Moves the load's pointer to the request's snapshot.
CREATE OR REPLACE PROCEDURE penstock.move_pointer()
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  r CONSTANT penstock.request := r FROM penstock.request r WHERE id = penstock.request_id() AND state = 'running';
BEGIN
  UPDATE penstock.load l
  SET pointer = r.snapshot, loaded_at = r.read_at, watermark = r.watermark, remote = r.remote, staged_by = NULL,
      fingerprint = r.fingerprint || penstock.target_fingerprint(l),
      skipped = r.mode = 'no_data' OR skipped AND r.kind = 'delta'
  WHERE name = r.load;
END $$;

CREATE OR REPLACE PROCEDURE penstock.log_done()
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  UPDATE penstock.request SET state = 'done', finished_at = clock_timestamp() WHERE id = penstock.request_id() AND state = 'running';
END $$;

-- Ends a request whose pointer commits with the target's rows.
CREATE OR REPLACE PROCEDURE penstock.close_request()
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  CALL penstock.move_pointer();
  CALL penstock.log_done();
END $$;

CREATE OR REPLACE PROCEDURE penstock.finish_request(load text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$ BEGIN PERFORM penstock.purge(load); END $$;
