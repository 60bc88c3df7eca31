-- Hands a load's target and capture to a load of another name, and moves the table
-- to that load's target. The new load has no definition, so a rebuild must follow.
CREATE OR REPLACE PROCEDURE penstock.rename_load(former text, load text, target text, mark text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  wanted CONSTANT text[] := parse_ident(target);
  l penstock.load;
BEGIN
  PERFORM pg_advisory_xact_lock(1886613101, hashtext(n)) FROM unnest(ARRAY[former, load]) n;
  SELECT * INTO STRICT l FROM penstock.load WHERE name = former;
  IF to_regclass(l.work_tables[1]) IS NOT NULL THEN
    EXECUTE format('LOCK %s IN EXCLUSIVE MODE', l.work_tables[1]);
  END IF;
  SELECT * INTO STRICT l FROM penstock.load WHERE name = former;
  IF NOT coalesce(l.target_table = to_regclass(l.target), false) THEN
    RAISE object_not_in_prerequisite_state USING MESSAGE = format('%s is not the table that load %s made', l.target, former),
      HINT = format('Run penstock remove %s, then deploy without --rename.', former);
  END IF;

  INSERT INTO penstock.load (name, definition, strategy, target, target_table, work_tables, pointer, loaded_at)
  VALUES ($2, '', l.strategy, $3, l.target_table, '{}', l.pointer, l.loaded_at);
  UPDATE penstock.consumer c SET load = $2 WHERE c.load = former; -- so no source is locked
  PERFORM penstock.remove_load(former, false);
  IF to_regnamespace(quote_ident(wanted[1])) IS NULL THEN
    EXECUTE format('CREATE SCHEMA %I', wanted[1]);
  END IF;

  IF l.strategy = 'direct' THEN
    CALL penstock.lock_view(l.target_table);
  ELSE
    PERFORM penstock.lock_politely(ARRAY[l.target_table], ARRAY[CASE l.target WHEN $3 THEN 'SHARE UPDATE EXCLUSIVE' ELSE 'ACCESS EXCLUSIVE' END]);
  END IF;
  IF obj_description(l.target_table, 'pg_class') = format('Kept by Penstock for load %s.', former) THEN
    EXECUTE format('COMMENT ON %s %s IS %L', CASE l.strategy WHEN 'direct' THEN 'VIEW' ELSE 'TABLE' END, l.target_table, mark);
  END IF;
  IF (parse_ident(l.target))[2] <> wanted[2] THEN
    EXECUTE format('ALTER TABLE %s RENAME TO %I', l.target_table, wanted[2]);
  END IF;
  IF (parse_ident(l.target))[1] <> wanted[1] THEN
    EXECUTE format('ALTER TABLE %s SET SCHEMA %I', l.target_table, wanted[1]);
  END IF;
END $$;
