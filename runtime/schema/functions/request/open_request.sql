-- Ties a request to the transaction's snapshot, and logs one if it has joined none.
-- A delta may come back as a rebuild, with the reason, or as idle. The caller holds
-- the load's lock and has pinned the project's search path.
CREATE OR REPLACE FUNCTION penstock.open_request(
  load text, definition text, kind text, OUT request bigint, OUT rebuild boolean, OUT idle boolean, OUT reason text)
LANGUAGE plpgsql AS $$
DECLARE
  l CONSTANT penstock.load := l FROM penstock.load l WHERE name = $1;
  found_now CONSTANT record := penstock.assess(l);
BEGIN
  IF l.definition IS DISTINCT FROM definition THEN
    CALL penstock.assert_definition(load, definition);
    RAISE object_not_in_prerequisite_state USING MESSAGE = format('%s is not deployed', load), HINT = 'Run the request again.';
  END IF;
  IF kind = 'full' THEN
    CALL penstock.check_assumptions(load);
    PERFORM penstock.discard_foreign_changes(load);
  ELSIF found_now.reason IS NOT NULL AND l.skipped THEN
    RAISE object_not_in_prerequisite_state USING
      MESSAGE = format('%s needs a full comparison, because %s; that would bring in what mode no_data skipped', load, found_now.reason),
      HINT = 'Run it with --full, or with --mode no_data again.';
  ELSE
    reason := found_now.reason;
  END IF;
  IF l.pointer IS NOT NULL AND (kind = 'full' OR reason IS NOT NULL OR l.strategy = 'compare') THEN
    CALL penstock.assert_sources_loaded(load);
  END IF;
  idle := coalesce(kind <> 'full' AND reason IS NULL AND found_now.images = 0 AND l.polled = '[]', false);
  IF kind = 'delta' AND reason IS NULL AND NOT idle AND NOT l.skipped AND l.strategy <> 'compare' THEN
    reason := penstock.set_budget(l, found_now.images);
  END IF;
  rebuild := reason IS NOT NULL;

  request := penstock.request_id();
  IF request IS NULL THEN
    INSERT INTO penstock.request AS r (load, kind, mode)
    VALUES (load, replace(kind, 'packages', 'delta'), CASE kind WHEN 'packages' THEN 'script' ELSE 'script_sync' END) RETURNING id INTO request;
    CALL penstock.join_request(request);
  END IF;
  UPDATE penstock.request r
  SET snapshot = pg_current_snapshot(), read_at = clock_timestamp(), fingerprint = found_now.fingerprint, watermark = l.next_watermark
  WHERE id = request;
  CALL penstock.begin_package(1, 1, 0, NULL);
END $$;
