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
  FOREACH source IN ARRAY sources LOOP
    IF source = ANY (archives) THEN
      CALL penstock.follow_table(source);
    ELSIF choice <> 'active' AND EXISTS (SELECT FROM penstock.archive_file WHERE archive = (penstock.archive_of(source)).id AND listed) THEN
      RAISE object_not_in_prerequisite_state USING MESSAGE = format('%s has archived rows, which %s would not read', source, load),
        HINT = 'Add the table''s archive job to this project, or set extract_from: active.';
    END IF;
  END LOOP;
  UPDATE penstock.load l SET extract_from = choice, archives = $3 WHERE name = $1 AND (l.extract_from, l.archives) IS DISTINCT FROM (choice, $3);
END $$;
