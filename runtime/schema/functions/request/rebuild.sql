-- Drops what an earlier rebuild left.
CREATE OR REPLACE PROCEDURE penstock.discard_rebuild(load text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  UPDATE penstock.load SET staged_by = NULL WHERE name = $1 AND staged_by IS NOT NULL;
  CALL penstock.drop_tables(ARRAY[(penstock.deployed(load)).work_tables[2]]);
END $$;

CREATE OR REPLACE FUNCTION penstock.deployed(load text) RETURNS penstock.load
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$ SELECT * FROM penstock.load WHERE name = $1 $$;

-- Marks the fresh table as complete. No delta may run until it is activated, since
-- the load's state already belongs to it. rows defaults to those of the packages.
CREATE OR REPLACE PROCEDURE penstock.stage_rebuild(rows bigint DEFAULT NULL)
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
  UPDATE penstock.request r SET inserted = coalesce($1, (SELECT sum(p.rows) FROM penstock.package p WHERE request = r.id), 0)
  WHERE id = penstock.request_id();
  UPDATE penstock.load SET staged_by = penstock.request_id(), fingerprint = NULL
  WHERE name = (SELECT load FROM penstock.request WHERE id = penstock.request_id());
$$;

-- Takes over the staged rebuild, which may be that of a later request. False means
-- that such a request has activated it already.
CREATE OR REPLACE FUNCTION penstock.take_rebuild(load text) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  l CONSTANT penstock.load := penstock.deployed(load);
BEGIN
  IF l.staged_by IS NULL THEN
    UPDATE penstock.request SET state = 'done', finished_at = clock_timestamp()
    WHERE id = penstock.request_id() AND read_at <= l.loaded_at;
    IF FOUND THEN RETURN false; END IF;
    RAISE serialization_failure USING MESSAGE = format('another request discarded the rebuild of %s', load), HINT = 'Run it again.';
  END IF;
  IF l.target_table IS DISTINCT FROM to_regclass(l.target) THEN
    RAISE object_not_in_prerequisite_state USING MESSAGE = format('%s was replaced during its rebuild', l.target), HINT = 'Run it again.';
  END IF;
  UPDATE penstock.request r
  SET (snapshot, read_at, fingerprint, watermark, remote, inserted) = (s.snapshot, s.read_at, s.fingerprint, s.watermark, s.remote, 0)
  FROM penstock.request s WHERE r.id = penstock.request_id() AND s.id = l.staged_by;
  RETURN true;
END $$;

-- Takes over the staged rebuild, and tries to swap it in. True means that the caller
-- must merge it in place instead, and count for itself.
CREATE OR REPLACE FUNCTION penstock.must_merge_rebuild(load text) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  l CONSTANT penstock.load := penstock.deployed(load);
  staged_rows CONSTANT bigint := inserted FROM penstock.request WHERE id = l.staged_by;
BEGIN
  IF NOT penstock.take_rebuild(load) THEN RETURN false; END IF;
  -- What was staged may belong to a later definition, which keeps history.
  CALL penstock.assert_target_kind(l.target_table, 'table');
  IF NOT penstock.swap(l.target_table, l.work_tables[2]::regclass, pg_current_xact_id()) THEN RETURN true; END IF;
  UPDATE penstock.request SET inserted = staged_rows WHERE id = penstock.request_id();
  UPDATE penstock.load SET target_table = l.target::regclass WHERE name = $1;
  RETURN false;
END $$;
