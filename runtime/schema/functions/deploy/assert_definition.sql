-- Raises if the load is deployed with another definition than a script's.
CREATE OR REPLACE PROCEDURE penstock.assert_definition(load text, definition text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF EXISTS (SELECT FROM penstock.load l WHERE l.name = $1 AND l.definition <> $2) THEN
    RAISE object_not_in_prerequisite_state USING MESSAGE = format('the definition of %s has changed', load),
      HINT = 'Run penstock deploy, or its deploy.sql and then its full.sql.';
  END IF;
END $$;

-- The same, and no deploy can change it until this transaction ends.
CREATE OR REPLACE PROCEDURE penstock.hold_definition(load text, definition text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  PERFORM pg_advisory_xact_lock(1886613101, hashtext(load));
  CALL penstock.assert_definition(load, definition);
END $$;
