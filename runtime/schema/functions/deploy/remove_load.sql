-- Removes a load with its work tables, its log and the capture that only it needs.
-- Returns whether it dropped the target, which it does only to one that it made.
-- An outbound job's is its own copy, and always goes.
CREATE OR REPLACE FUNCTION penstock.remove_load(load text, drop_target boolean) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  l penstock.load;
  reader text;
  sources text[];
BEGIN
  PERFORM pg_advisory_xact_lock(1886613101, hashtext(load));
  CALL penstock.assert_no_migration(load, NULL);
  SELECT * INTO STRICT l FROM penstock.load WHERE name = $1;
  IF to_regclass(l.work_tables[1]) IS NOT NULL THEN
    EXECUTE format('LOCK %s IN EXCLUSIVE MODE', l.work_tables[1]);
  END IF;
  SELECT * INTO STRICT l FROM penstock.load WHERE name = $1;
  drop_target := coalesce((drop_target OR starts_with(l.target, 'penstock.')) AND l.target_table = to_regclass(l.target), false);
  reader := coalesce((SELECT min(c.load) FROM penstock.consumer c WHERE c.source = l.target),
                     (SELECT min(a.load) FROM penstock.assumption a WHERE a.kind = 'view' AND a.object = l.target));
  IF drop_target AND reader IS NOT NULL THEN
    RAISE dependent_objects_still_exist USING MESSAGE = format('load %s reads %s', reader, l.target), HINT = 'Remove that load first.';
  END IF;

  IF drop_target THEN
    -- All at once, or the sources would stay locked during the wait for the target's readers.
    sources := ARRAY(SELECT source FROM penstock.consumer c WHERE c.load = $1 ORDER BY hashtext(source));
    PERFORM penstock.claim_source(s) FROM unnest(sources) s;
    PERFORM penstock.lock_capture(sources, l.target_table || ARRAY(
      SELECT tgrelid::regclass FROM unnest(sources) s, penstock.installed_triggers(s)
      WHERE tgparentid = 0 AND NOT EXISTS (SELECT FROM penstock.consumer c WHERE c.source = s AND c.load <> $1)));
  END IF;
  PERFORM penstock.release_sources(load, '{}');
  CALL penstock.drop_tables(l.work_tables);
  IF drop_target AND penstock.target_kind(l.target_table) = 'view' THEN
    CALL penstock.lock_view(l.target_table);
    EXECUTE format('DROP VIEW %s', l.target_table);
  ELSIF drop_target THEN
    PERFORM penstock.lock_politely(ARRAY[l.target_table], ARRAY['ACCESS EXCLUSIVE']);
    CALL penstock.drop_tables(ARRAY[l.target]);
  END IF;
  WITH gone AS (DELETE FROM penstock.request r WHERE r.load = $1 RETURNING id)
  DELETE FROM penstock.package WHERE request IN (TABLE gone);
  DELETE FROM penstock.claim c WHERE c.load = $1;
  DELETE FROM penstock.load WHERE name = $1;
  RETURN drop_target;
END $$;
