-- Unregisters a load from all its sources but those to keep. Capture is narrowed
-- to what other consumers need, and removed with the last of them.
CREATE OR REPLACE FUNCTION penstock.release_sources(load text, keep text[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  released CONSTANT text[] := ARRAY(SELECT source FROM penstock.consumer c
                                    WHERE c.load = $1 AND source <> ALL (coalesce(keep, '{}')) ORDER BY hashtext(source));
  narrowed text[];
  unused text[];
  s penstock.source;
BEGIN
  PERFORM penstock.claim_source(r) FROM unnest(released) r;
  -- Narrowing damaged capture would hide the damage; the next repair narrows it.
  narrowed := ARRAY(SELECT r FROM unnest(released) r WHERE penstock.capture_installed(r));
  DELETE FROM penstock.consumer c WHERE c.load = $1 AND source = ANY (released);
  unused := ARRAY(SELECT unnest(released) EXCEPT SELECT source FROM penstock.consumer);
  narrowed := ARRAY(SELECT r FROM unnest(narrowed) r WHERE r <> ALL (unused) AND NOT penstock.capture_installed(r));

  PERFORM penstock.lock_capture(narrowed,
    ARRAY(SELECT tgrelid::regclass FROM unnest(unused) u, penstock.installed_triggers(u) WHERE tgparentid = 0
          UNION SELECT penstock.shadow_table(u) FROM unnest(unused) u));
  PERFORM penstock.fit_capture(r) FROM unnest(narrowed) r;
  PERFORM penstock.drop_triggers(ARRAY(SELECT oid FROM unnest(unused) u, penstock.installed_triggers(u)));
  FOR s IN DELETE FROM penstock.source WHERE name = ANY (unused) RETURNING * LOOP
    EXECUTE format('DROP FUNCTION IF EXISTS penstock.%1$I(); DROP TABLE IF EXISTS penstock.%2$I; DROP TYPE IF EXISTS penstock.%1$I',
                   s.trigger_function, s.shadow);
  END LOOP;
END $$;
