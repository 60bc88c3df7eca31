-- Changes to one source's capture take turns, until their transactions end.
CREATE OR REPLACE FUNCTION penstock.claim_source(source text) RETURNS void
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
  SELECT pg_advisory_xact_lock(1886613110, hashtext(source))
$$;
