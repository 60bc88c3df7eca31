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
    CALL penstock.redefine_view(l.target::regclass, query, with_readers => false);
  END IF;
  EXECUTE format('DROP VIEW %s', l.work_tables[2]);
  UPDATE penstock.load SET target_table = l.target::regclass WHERE name = $1 AND target_table IS DISTINCT FROM l.target::regclass;
END $$;
