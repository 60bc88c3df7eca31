-- Where the sequences stand: [{name, owner, column, last_value, is_called}].
CREATE OR REPLACE FUNCTION penstock.read_sequences(sequences regclass[]) RETURNS jsonb
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  states jsonb := '[]';
  state jsonb;
  sequence regclass;
BEGIN
  FOREACH sequence IN ARRAY sequences LOOP
    EXECUTE format('SELECT to_jsonb(s) FROM (SELECT $1 AS name, last_value, is_called FROM %s) s', sequence) INTO state USING sequence;
    states := states || (state || coalesce((
      SELECT jsonb_build_object('owner', attrelid::regclass, 'column', attname)
      FROM pg_depend JOIN pg_attribute ON (attrelid, attnum) = (refobjid, refobjsubid)
      WHERE (classid, objid, refclassid) = ('pg_class'::regclass, sequence, 'pg_class'::regclass)), '{}'));
  END LOOP;
  RETURN states;
END $$;

-- Advances this database's sequences to those states. None goes back, since it
-- may have numbered rows that are not the migration's.
CREATE OR REPLACE PROCEDURE penstock.advance_sequences(states jsonb)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  s record;
  sequence regclass;
BEGIN
  FOR s IN SELECT * FROM jsonb_to_recordset(states) r (name text, owner text, "column" text, last_value bigint, is_called boolean) LOOP
    sequence := coalesce(CASE WHEN to_regclass(s.owner) IS NOT NULL THEN pg_get_serial_sequence(s.owner, s."column") END::regclass, to_regclass(s.name));
    CONTINUE WHEN sequence IS NULL;
    EXECUTE format('SELECT setval($1, $2, $3) FROM %s, pg_sequence WHERE seqrelid = $1
                    AND (NOT is_called AND last_value = seqstart OR (sign(seqincrement::numeric) * $2, $3) > (sign(seqincrement::numeric) * last_value, is_called))', sequence)
    USING sequence, s.last_value, s.is_called;
  END LOOP;
END $$;

-- Advances the sequences that number these columns of a table past the values in them.
CREATE OR REPLACE PROCEDURE penstock.pass_values(root regclass, columns name[])
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  s record;
  furthest bigint;
BEGIN
  FOR s IN
    SELECT attname, seqrelid::regclass AS name, seqmin, seqmax, CASE WHEN seqincrement > 0 THEN 'max' ELSE 'min' END AS extreme
    FROM pg_attribute JOIN pg_depend ON (refclassid, refobjid, refobjsubid, classid) = ('pg_class'::regclass, attrelid, attnum, 'pg_class'::regclass)
    JOIN pg_sequence ON seqrelid = objid
    WHERE attrelid = ANY (root || ARRAY(SELECT relid FROM pg_partition_ancestors(root))) AND attname = ANY (columns)
      AND atttypid = ANY ('{int2, int4, int8, numeric}'::regtype[])
  LOOP
    EXECUTE format('SELECT %s(%I) FROM %s WHERE %2$I BETWEEN $1 AND $2', s.extreme, s.attname, root) INTO furthest USING s.seqmin, s.seqmax;
    CONTINUE WHEN furthest IS NULL;
    CALL penstock.advance_sequences(jsonb_build_array(jsonb_build_object('name', s.name, 'last_value', furthest, 'is_called', true)));
  END LOOP;
END $$;
