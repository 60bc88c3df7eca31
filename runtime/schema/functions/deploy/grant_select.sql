-- Lets roles read a load's target. Where they can, it locks and writes nothing.
CREATE OR REPLACE PROCEDURE penstock.grant_select(load text, roles name[])
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  l CONSTANT penstock.load := penstock.deployed(load);
  schema CONSTANT text := (parse_ident(l.target))[1];
  reader name;
BEGIN
  FOREACH reader IN ARRAY roles LOOP
    IF reader <> 'public' AND to_regrole(quote_ident(reader)) IS NULL THEN
      RAISE undefined_object USING MESSAGE = format('role %I, which grants names, does not exist', reader),
        HINT = format('CREATE ROLE %I;', reader);
    END IF;
    CONTINUE WHEN has_schema_privilege(reader, schema, 'USAGE') AND has_table_privilege(reader, l.target, 'SELECT');
    EXECUTE format('LOCK %s IN EXCLUSIVE MODE', l.work_tables[1]); -- a swap under way would lose the grant
    EXECUTE format('GRANT SELECT ON %s TO %I', l.target, reader);
  END LOOP;
  FOREACH reader IN ARRAY roles LOOP
    CONTINUE WHEN has_schema_privilege(reader, schema, 'USAGE');
    IF NOT has_schema_privilege(schema, 'USAGE WITH GRANT OPTION') THEN
      RAISE insufficient_privilege USING MESSAGE = format('%I may not let %I use schema %I', current_user, reader, schema),
        HINT = format('GRANT USAGE ON SCHEMA %I TO %I;', schema, reader);
    END IF;
    PERFORM pg_advisory_xact_lock(1886613099, -1); -- of two GRANTs on one schema at once, one fails
    EXECUTE format('GRANT USAGE ON SCHEMA %I TO %I', schema, reader);
  END LOOP;
END $$;
