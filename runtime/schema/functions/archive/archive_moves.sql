-- The transactions since a snapshot whose changes to a table are none to a load that also reads its archive.
CREATE OR REPLACE FUNCTION penstock.archive_moves(source text, since pg_snapshot) RETURNS xid8[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
  SELECT ARRAY(SELECT xid FROM penstock.archive_move
               WHERE cluster = (SELECT system_identifier FROM pg_control_system()) AND xid >= pg_snapshot_xmin(since)
                 AND archive = (SELECT (penstock.archive_of(source)).id))
$$;

-- Records a load's extract_from, so that an archive job knows of it whichever gen/ that has.
CREATE OR REPLACE PROCEDURE penstock.choose_extraction(load text, choice text, archives text[], sources text[])
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  source text;
BEGIN
  FOREACH source IN ARRAY archives LOOP
    CALL penstock.assert_no_orphan(source);
    CALL penstock.follow_table(source);
  END LOOP;
  IF choice IS DISTINCT FROM 'active' AND EXISTS (SELECT FROM penstock.archive_file WHERE listed) THEN
    SELECT min(read) INTO source
    FROM (SELECT unnest(sources) EXCEPT SELECT unnest(archives)) unchosen (read), penstock.archive a
    WHERE EXISTS (SELECT FROM penstock.archive_file WHERE archive = a.id AND listed)
      AND (a.id = (penstock.archive_of(read)).id OR to_regclass(a.source) IN (SELECT penstock.table_tree(to_regclass(read)))
           OR to_regclass(read) IN (SELECT penstock.table_tree(to_regclass(a.source))));
    IF source IS NOT NULL THEN
      RAISE object_not_in_prerequisite_state USING MESSAGE = format('%s has archived rows, which %s would not read', source, load),
        HINT = 'Set extract_from: active to leave them out; or active_and_archive, with the table''s archive job in this project.';
    END IF;
  END IF;
  UPDATE penstock.load l SET extract_from = choice, archives = $3 WHERE name = $1 AND (l.extract_from, l.archives) IS DISTINCT FROM (choice, $3);
END $$;
