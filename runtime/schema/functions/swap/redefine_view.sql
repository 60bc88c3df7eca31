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

-- Gives a view another query, and keeps its options, owner, grants and comments. Where that takes
-- a new view, those that read it can follow; the caller must then try all of it again if one is in use.
CREATE OR REPLACE PROCEDURE penstock.redefine_view(target regclass, query text, with_readers boolean)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  view_name CONSTANT text := target;
  old pg_class;
  options text;
  readers text[];
  reader text[];
  remark record;
BEGIN
  CALL penstock.lock_view(target);
  SELECT * INTO old FROM pg_class WHERE oid = target;
  options := ' WITH ' || penstock.swap_options(old.reloptions);
  BEGIN
    EXECUTE format('CREATE OR REPLACE VIEW %s%s AS %s', view_name, options, query);
    RETURN;
  EXCEPTION WHEN invalid_table_definition THEN
    NULL; -- a column went, moved or changed its type, which takes a new view
  END;

  readers := ARRAY(SELECT ARRAY[id::text, pg_get_viewdef(id)] FROM penstock.swap_views(target) WHERE id <> target AND with_readers ORDER BY id);
  EXECUTE format('ALTER VIEW %s RENAME TO %I', view_name, 'penstock_swap_' || target::oid);
  EXECUTE format('CREATE VIEW %s%s AS %s', view_name, options, query);
  EXECUTE format('ALTER VIEW %s OWNER TO %s', view_name, old.relowner::regrole);
  EXECUTE format('COMMENT ON VIEW %s IS %L', view_name, obj_description(target, 'pg_class'));
  FOR remark IN SELECT c.name, col_description(target, c.attnum) AS text
                FROM penstock.swap_columns(target) c JOIN penstock.swap_columns(to_regclass(view_name)) kept ON kept.name = c.name LOOP
    EXECUTE format('COMMENT ON COLUMN %s.%I IS %L', view_name, remark.name, remark.text);
  END LOOP;
  PERFORM penstock.swap_grants(target, view_name::regclass);
  IF cardinality(readers) > 0 THEN
    FOREACH reader SLICE 1 IN ARRAY readers LOOP
      CALL penstock.redefine_view(reader[1]::regclass, reader[2], true);
    END LOOP;
  END IF;

  PERFORM penstock.swap_refuse(view_name, ARRAY(
    SELECT DISTINCT pg_describe_object(classid, objid, 0) FROM pg_depend
    WHERE (refclassid, refobjid) IN (('pg_class'::regclass::oid, target::oid), ('pg_type'::regclass::oid, old.reltype)) AND deptype <> 'i'
      AND (classid, objid) NOT IN (SELECT tableoid, oid FROM pg_rewrite WHERE ev_class = target AND ev_type = '1')));
  EXECUTE format('DROP VIEW %s', target);
END $$;
