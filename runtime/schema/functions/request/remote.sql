-- These run in the database of a load's connection. The pointer that counts is
-- the one in the main database, which commits with the target; this one trails it.
-- Here penstock.load.remote lists the tokens of the pointers that can still be
-- honoured: the one last followed, and those handed over since.

-- Ends the source's part of a request, and returns what the main database must keep.
CREATE OR REPLACE FUNCTION penstock.hand_over() RETURNS jsonb
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
  WITH r AS (DELETE FROM penstock.request WHERE id = penstock.request_id() RETURNING *, gen_random_uuid() AS token)
  UPDATE penstock.load l SET remote = coalesce(l.remote, '[]') || to_jsonb(token) FROM r WHERE l.name = r.load
  RETURNING jsonb_build_object('token', token, 'pointer', r.snapshot::text, 'fingerprint', r.fingerprint, 'watermark', r.watermark)
$$;

-- Takes on what the main database has kept, and returns whether that is news. An
-- unknown token means that one database went back in time, or that changes were
-- purged meanwhile; the next request is then a full one.
CREATE OR REPLACE FUNCTION penstock.follow(load text, kept jsonb, skipped boolean) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  l CONSTANT penstock.load := penstock.deployed(load);
  place CONSTANT bigint := n FROM jsonb_array_elements(l.remote) WITH ORDINALITY issued (token, n) WHERE token = kept -> 'token';
  next penstock.load := l;
BEGIN
  IF place IS NULL THEN
    next.fingerprint := NULL;
  ELSE
    next.remote := jsonb_agg(token ORDER BY n) FROM jsonb_array_elements(l.remote) WITH ORDINALITY issued (token, n) WHERE n >= place;
    next.pointer := kept ->> 'pointer';
    next.fingerprint := kept ->> 'fingerprint' || penstock.target_fingerprint(l);
    next.watermark := kept ->> 'watermark';
  END IF;
  next.skipped := skipped;
  IF next::text IS NOT DISTINCT FROM l::text THEN RETURN false; END IF;
  UPDATE penstock.load
  SET pointer = next.pointer, fingerprint = next.fingerprint, watermark = next.watermark, skipped = next.skipped, remote = next.remote
  WHERE name = $1;
  RETURN true;
END $$;
