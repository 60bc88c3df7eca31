-- In its source, a migration is a consumer like a load. Each table's pointer is
-- kept in the target, where it commits with the rows.
CREATE OR REPLACE PROCEDURE penstock.open_migration(load text)
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
  INSERT INTO penstock.load (name, definition, strategy, target, work_tables) VALUES ($1, '', 'migration', '', '{}') ON CONFLICT DO NOTHING
$$;

-- A table's pointer as of the caller's snapshot, and its changes since an earlier
-- one. reason says why a delta from that would not be exact.
CREATE OR REPLACE FUNCTION penstock.assess_table(
  load text, source text, mode text, earlier jsonb, OUT pointer jsonb, OUT reason text, OUT images bigint)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  since CONSTANT pg_snapshot := earlier ->> 'snapshot';
  present CONSTANT pg_snapshot := pg_current_snapshot();
  purged CONSTANT pg_snapshot := acknowledged FROM penstock.consumer c WHERE (c.load, c.source) = ($1, $2);
  fingerprint text;
  truncated boolean;
BEGIN
  IF mode IN ('scan', 'timestamp') OR mode = 'trigger' AND purged IS NOT NULL AND penstock.capture_intact(source) THEN
    fingerprint := concat_ws(':', (pg_control_system()).system_identifier, penstock.capture_fingerprint(source, '{}', mode = 'trigger'),
                             CASE WHEN mode <> 'trigger' THEN penstock.last_rewrite(source) END);
  END IF;
  pointer := jsonb_build_object('snapshot', present::text, 'fingerprint', fingerprint,
                                'watermark', (SELECT next_watermark FROM penstock.load WHERE name = $1));
  IF mode = 'trigger' AND since IS NOT NULL THEN
    SELECT b.images, b.truncated INTO images, truncated FROM penstock.source_backlog(source, since, '{}') b;
  END IF;
  reason := CASE
    WHEN since IS NULL THEN 'it has no whole copy'
    WHEN (earlier ->> 'fingerprint' = fingerprint) IS NOT TRUE THEN 'it or its capture was altered'
    WHEN truncated THEN 'it was truncated'
    WHEN pg_snapshot_xmax(since) > pg_snapshot_xmax(present) THEN 'the source has gone back in time'
    WHEN pg_snapshot_xmax(purged) > pg_snapshot_xmax(since)
      OR EXISTS (SELECT FROM pg_snapshot_xip(since) x WHERE pg_visible_in_snapshot(x, purged)) THEN 'changes were purged that this target lacks'
    WHEN mode = 'scan' AND pg_snapshot_xmax(present)::text::numeric - pg_snapshot_xmin(since)::text::numeric > 1e9
      THEN 'its last delta is too many transactions ago'
  END;
END $$;

-- Makes penstock.pointer and penstock.watermark give a table's, for this transaction.
CREATE OR REPLACE PROCEDURE penstock.read_since(pointer jsonb)
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
  SELECT set_config('penstock.since', pointer ->> 'snapshot', true),
         set_config('penstock.since_time', coalesce(pointer ->> 'watermark', '-infinity'), true)
$$;

-- Raises if an open migration needs a source's capture, or is that consumer.
CREATE OR REPLACE PROCEDURE penstock.assert_no_migration(load text, source text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  job CONSTANT text := min(substr(name, length('jobs/') + 1)) FROM penstock.load
    WHERE strategy = 'migration' AND (name = $1 OR name IN (SELECT c.load FROM penstock.consumer c WHERE c.source = $2));
BEGIN
  IF job IS NOT NULL THEN
    RAISE object_in_use USING MESSAGE = format('migration %s is open, and needs these changes', job),
      HINT = format('Finish it with penstock migrate %1$s final, or give it up with penstock migrate %1$s abort.', job);
  END IF;
END $$;
