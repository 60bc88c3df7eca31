-- Moves the load's pointer to the request's snapshot. It commits with the target's rows.
CREATE OR REPLACE PROCEDURE penstock.close_request()
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  r penstock.request;
BEGIN
  UPDATE penstock.request SET state = 'done', finished_at = clock_timestamp()
  WHERE id = penstock.request_id() AND state = 'running' RETURNING * INTO r;
  UPDATE penstock.load l
  SET pointer = r.snapshot, loaded_at = r.read_at, watermark = r.watermark, remote = r.remote, staged_by = NULL,
      fingerprint = r.fingerprint || penstock.target_fingerprint(l),
      skipped = r.mode = 'no_data' OR skipped AND r.kind = 'delta'
  WHERE name = r.load;
END $$;

CREATE OR REPLACE PROCEDURE penstock.finish_request(load text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$ BEGIN PERFORM penstock.purge(load); END $$;
