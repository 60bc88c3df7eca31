-- True means that the load's target must be created. A table that is there
-- already must be one that Penstock made for this load: the recorded one, or one
-- that still has the comment it was made with.
CREATE OR REPLACE FUNCTION penstock.claim_target(load text, schema name, mark text, indexes name[], kind text) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  l CONSTANT penstock.load := l FROM penstock.load l WHERE name = $1;
  rival CONSTANT text := min(name) FROM penstock.load WHERE target = l.target AND name <> $1;
  present regclass;
  former record;
BEGIN
  IF rival IS NOT NULL THEN
    RAISE duplicate_table USING MESSAGE = format('%s is the target of load %s', l.target, rival),
      HINT = format('Choose another target, or run penstock remove %s --drop-targets.', rival);
  END IF;
  IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = schema) THEN
    PERFORM pg_advisory_xact_lock(1886613099, -1); -- another load may be making it too
    IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = schema) THEN
      IF NOT has_database_privilege(current_database(), 'CREATE') THEN
        RAISE insufficient_privilege USING MESSAGE = format('%I may not create schema %I', current_user, schema),
          HINT = format('GRANT CREATE ON DATABASE %I TO %I;', current_database(), current_user);
      END IF;
      EXECUTE format('CREATE SCHEMA %I', schema);
    END IF;
  END IF;
  IF NOT (has_schema_privilege(schema, 'CREATE') AND has_schema_privilege(schema, 'USAGE')) THEN
    RAISE insufficient_privilege USING MESSAGE = format('%I may not create tables in schema %I', current_user, schema),
      HINT = format('GRANT USAGE, CREATE ON SCHEMA %I TO %I;', schema, current_user);
  END IF;

  present := to_regclass(l.target);
  IF present IS DISTINCT FROM l.target_table AND present IS NOT NULL THEN
    IF obj_description(present, 'pg_class') IS DISTINCT FROM mark THEN
      RAISE duplicate_table USING MESSAGE = format('%s exists, and Penstock did not create it for this load', l.target),
        HINT = 'Rename or drop that table, or give the load another target.';
    END IF;
    UPDATE penstock.load SET target_table = present WHERE name = $1;
  END IF;
  IF present IS NOT NULL THEN
    CALL penstock.assert_target_kind(present, kind);
    RETURN false;
  END IF;

  UPDATE penstock.load SET loaded_at = NULL WHERE name = $1 AND loaded_at IS NOT NULL;
  -- A former target may still have the names that the new one's indexes need.
  FOR former IN SELECT oid::regclass AS id, relname FROM pg_class
                WHERE relname = ANY (indexes) AND relnamespace = quote_ident(schema)::regnamespace
                  AND obj_description(oid, 'pg_class') = 'Built by Penstock.' LOOP
    EXECUTE format('ALTER INDEX %s RENAME TO %I', former.id, penstock.swap_free_name(former.id, former.relname));
  END LOOP;
  RETURN true;
END $$;

CREATE OR REPLACE FUNCTION penstock.claim_target(load text, schema name, mark text, indexes name[]) RETURNS boolean
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$ SELECT penstock.claim_target($1, $2, $3, $4, 'table') $$;
