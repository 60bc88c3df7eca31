-- Raises if the load is deployed with another definition than a script's.
CREATE OR REPLACE PROCEDURE penstock.assert_definition(load text, definition text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF EXISTS (SELECT FROM penstock.load l WHERE l.name = $1 AND l.definition <> $2) THEN
    RAISE object_not_in_prerequisite_state USING MESSAGE = format('the definition of %s has changed', load),
      HINT = 'Run penstock deploy, or its deploy.sql and then its full.sql.';
  END IF;
END $$;
