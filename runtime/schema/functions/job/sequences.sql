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
