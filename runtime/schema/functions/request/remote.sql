-- These run in the database of a load's connection. The pointer that counts is
-- the one in the main database, which commits with the target; this one trails it.

-- Ends the source's part of a request, and returns what the main database must keep.
CREATE OR REPLACE FUNCTION penstock.hand_over() RETURNS jsonb
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
  DELETE FROM penstock.request WHERE id = penstock.request_id()
  RETURNING jsonb_build_object('pointer', snapshot::text, 'fingerprint', fingerprint, 'watermark', watermark)
$$;

-- Takes on what the main database has kept, and returns whether that is news. A
-- pointer older than this one may lack changes that are purged, as after the main
-- database was restored; the next request is then a full one.
CREATE OR REPLACE FUNCTION penstock.follow(load text, kept jsonb, skipped boolean) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  l CONSTANT penstock.load := penstock.deployed(load);
  theirs CONSTANT pg_snapshot := kept ->> 'pointer';
  ours CONSTANT pg_snapshot := CASE WHEN pg_snapshot_xmax(l.pointer) <= pg_snapshot_xmax(pg_current_snapshot()) THEN l.pointer END;
  next penstock.load := l;
BEGIN
  IF theirs IS NULL OR pg_snapshot_xmax(theirs) < pg_snapshot_xmax(ours)
     OR EXISTS (SELECT FROM pg_snapshot_xip(theirs) open WHERE pg_visible_in_snapshot(open, ours)) THEN
    next.fingerprint := NULL;
  ELSE
    next.pointer := theirs;
    next.fingerprint := kept ->> 'fingerprint' || penstock.target_fingerprint(l);
    next.watermark := kept ->> 'watermark';
  END IF;
  next.skipped := skipped;
  IF next::text IS NOT DISTINCT FROM l::text THEN RETURN false; END IF;
  UPDATE penstock.load SET pointer = next.pointer, fingerprint = next.fingerprint, watermark = next.watermark, skipped = next.skipped
  WHERE name = $1;
  RETURN true;
END $$;
