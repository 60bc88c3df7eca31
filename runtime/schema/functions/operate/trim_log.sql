-- Forgets a load's or job's requests after penstock.keep_requests, and all but its newest 2,000.
-- One stays while it has packages to apply, or entries that can be sent again.
CREATE OR REPLACE PROCEDURE penstock.trim_log(load text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
DECLARE
  keep CONSTANT interval := coalesce(nullif(current_setting('penstock.keep_requests', true), ''), '30 days');
  oldest CONSTANT bigint := greatest(
    (SELECT id FROM penstock.request r WHERE r.load = $1 ORDER BY id DESC OFFSET 1999 LIMIT 1),
    (SELECT id FROM penstock.request r WHERE r.load = $1 AND started_at > now() - keep ORDER BY id LIMIT 1));
  gone CONSTANT bigint[] := ARRAY(
    SELECT id FROM penstock.request r
    WHERE r.load = $1 AND id < oldest AND state <> 'queued' AND id IS DISTINCT FROM (penstock.deployed($1)).staged_by
      AND NOT EXISTS (SELECT FROM penstock.unit_of_work WHERE request = r.id AND state <> 'processed')
      AND NOT EXISTS (SELECT FROM penstock.shipment WHERE request = r.id) AND penstock.request_state(r) <> 'running'
    LIMIT 1000 FOR UPDATE SKIP LOCKED);
BEGIN
  -- A migration numbers its deltas by the log.
  IF gone <> '{}' AND NOT EXISTS (SELECT FROM penstock.job WHERE name = $1 AND kind = 'migration') THEN
    DELETE FROM penstock.package WHERE request = ANY (gone);
    DELETE FROM penstock.cancellation WHERE request = ANY (gone);
    DELETE FROM penstock.request WHERE id = ANY (gone);
  END IF;
END $$;
