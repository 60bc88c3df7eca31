-- Whether a delta would be exact: reason says why not. images counts what is pending.
CREATE OR REPLACE FUNCTION penstock.assess(l penstock.load, OUT reason text, OUT images bigint, OUT fingerprint text)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  untrusted CONSTANT text := min(source) FROM penstock.consumer WHERE load = l.name AND NOT penstock.capture_intact(source);
  truncated text;
BEGIN
  -- While capture has a gap, no later snapshot may match this one.
  fingerprint := CASE WHEN untrusted IS NULL THEN penstock.source_fingerprint(l) END;
  SELECT sum(b.images), min(b.source) FILTER (WHERE b.truncated) INTO images, truncated FROM penstock.backlog(l.name) b;
  reason := CASE
    WHEN l.pointer IS NULL THEN 'it has not been loaded yet'
    WHEN untrusted IS NOT NULL THEN format('the capture of %s is paused or incomplete, or the table was rebuilt', untrusted)
    WHEN l.fingerprint IS NULL THEN 'its definition changed, or its last full load was cut short or ran without capture'
    WHEN l.fingerprint <> fingerprint || penstock.target_fingerprint(l) THEN
      CASE WHEN starts_with(l.fingerprint, fingerprint) THEN 'its target was dropped, emptied or rewritten'
           WHEN EXISTS (SELECT FROM penstock.consumer WHERE load = l.name AND shed_at > l.loaded_at) THEN 'its backlog passed max_backlog and was dropped'
           ELSE 'a table, view, function or trigger that it depends on was altered' END
    WHEN truncated IS NOT NULL THEN format('%s was truncated or altered', truncated)
    -- A row's xmin has 32 bits.
    WHEN l.polled <> '[]' AND pg_snapshot_xmax(pg_current_snapshot())::text::numeric - pg_snapshot_xmin(l.pointer)::text::numeric > 1e9
      THEN 'its last request is too many transactions ago'
  END;
END $$;

-- Why the load's next request will be a full one, or NULL.
CREATE OR REPLACE FUNCTION penstock.rebuild_reason(load text) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
  SELECT (penstock.assess(l)).reason FROM penstock.load l WHERE name = $1
$$;
