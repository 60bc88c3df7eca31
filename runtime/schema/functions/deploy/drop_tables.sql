-- Drops those of the tables that exist.
CREATE OR REPLACE PROCEDURE penstock.drop_tables(names text[])
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  present CONSTANT text := string_agg(DISTINCT to_regclass(t)::text, ', ') FROM unnest(names) t;
BEGIN
  IF present IS NOT NULL THEN EXECUTE 'DROP TABLE ' || present; END IF;
END $$;
