-- Locks a view outright, in short tries. LOCK would also lock every table that it reads.
CREATE OR REPLACE PROCEDURE penstock.lock_view(view regclass)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '50ms' AS $$
DECLARE
  patience CONSTANT interval := coalesce(nullif(current_setting('penstock.lock_patience', true), ''), '10 minutes');
  deadline CONSTANT timestamptz := clock_timestamp() + patience;
BEGIN
  LOOP
    BEGIN
      EXECUTE format('ALTER VIEW %s SET SCHEMA %s', view, (SELECT relnamespace::regnamespace FROM pg_class WHERE oid = view));
      RETURN;
    EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
      IF clock_timestamp() >= deadline THEN
        RAISE lock_not_available USING MESSAGE = format('could not lock %s within %s: it is in use', view, patience),
          HINT = 'Try again when its readers have ended, or raise the setting penstock.lock_patience.';
      END IF;
    END;
    PERFORM pg_sleep(0.05 + random() / 5);
  END LOOP;
END $$;

-- Gives a view another query, and keeps its options, owner, grants and comment.
CREATE OR REPLACE PROCEDURE penstock.redefine_view(target regclass, query text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  name CONSTANT text := target;
  old pg_class;
  options text;
  successor text;
BEGIN
  CALL penstock.lock_view(target);
  SELECT * INTO old FROM pg_class WHERE oid = target;
  options := ' WITH (' || array_to_string(old.reloptions, ', ') || ')';
  BEGIN
    EXECUTE format('CREATE OR REPLACE VIEW %s%s AS %s', name, options, query);
    RETURN;
  EXCEPTION WHEN invalid_table_definition THEN
    NULL; -- a column went, moved or changed its type, which takes a new view
  END;

  PERFORM penstock.swap_refuse(name, ARRAY(
    SELECT DISTINCT pg_describe_object(classid, objid, 0) FROM pg_depend
    WHERE refclassid = 'pg_class'::regclass AND refobjid = target AND deptype <> 'i'
      AND (classid, objid) NOT IN (SELECT tableoid, oid FROM pg_rewrite WHERE ev_class = target AND ev_type = '1')));
  successor := format('%s.%I', old.relnamespace::regnamespace, penstock.swap_free_name(target, old.relname));
  EXECUTE format('CREATE VIEW %s%s AS %s', successor, options, query);
  EXECUTE format('ALTER VIEW %s OWNER TO %s', successor, old.relowner::regrole);
  EXECUTE format('COMMENT ON VIEW %s IS %L', successor, obj_description(target, 'pg_class'));
  PERFORM penstock.swap_grants(target, successor::regclass);
  EXECUTE format('DROP VIEW %s', name);
  EXECUTE format('ALTER VIEW %s RENAME TO %I', successor, old.relname);
END $$;

-- Makes the load's target the same view as its fresh one, and drops that. A target
-- that is the same already is not touched, so the loads that read it do not rebuild.
CREATE OR REPLACE PROCEDURE penstock.adopt_view(load text, mark text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  l CONSTANT penstock.load := penstock.deployed(load);
  query CONSTANT text := pg_get_viewdef(l.work_tables[2]::regclass);
BEGIN
  IF to_regclass(l.target) IS NULL THEN
    EXECUTE format('CREATE VIEW %s AS %s', l.target, query);
    EXECUTE format('COMMENT ON VIEW %s IS %L', l.target, mark);
  ELSIF pg_get_viewdef(l.target::regclass) <> query THEN
    CALL penstock.redefine_view(l.target::regclass, query);
  END IF;
  EXECUTE format('DROP VIEW %s', l.work_tables[2]);
  UPDATE penstock.load SET target_table = l.target::regclass WHERE name = $1 AND target_table IS DISTINCT FROM l.target::regclass;
END $$;
