-- A target that is never swapped follows a changed definition by these. None rewrites
-- the table, which a reader with an older snapshot would then find empty.

-- A column's type, as ALTER TABLE takes it.
CREATE OR REPLACE FUNCTION penstock.type_clause(relation regclass, column_name name) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
  SELECT format_type(atttypid, atttypmod) || coalesce(' COLLATE ' || nullif(attcollation, typcollation)::regcollation, '')
  FROM pg_attribute JOIN pg_type t ON t.oid = atttypid WHERE attrelid = relation AND attname = column_name
$$;

-- Raises if a column has another type in wanted. A cast can lose data, so it is the user's to choose.
CREATE OR REPLACE PROCEDURE penstock.assert_same_types(target regclass, wanted regclass)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  changed CONSTANT name := min(name) FROM penstock.swap_columns(target) t JOIN penstock.swap_columns(wanted) w USING (name) WHERE t.type <> w.type;
BEGIN
  IF changed IS NOT NULL THEN
    RAISE object_not_in_prerequisite_state USING
      MESSAGE = format('column %I of %s is %s, and the load now gives %s', changed, target,
                       penstock.type_clause(target, changed), penstock.type_clause(wanted, changed)),
      HINT = format('Cast it in the SELECT, or give it another name, or convert it and deploy again: ALTER TABLE %s ALTER %I TYPE %s;',
                    target, changed, penstock.type_clause(wanted, changed));
  END IF;
END $$;

CREATE OR REPLACE PROCEDURE penstock.add_missing_columns(target regclass, fresh regclass)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  actions CONSTANT text := string_agg(format('ADD %I %s', name, penstock.type_clause(fresh, name)), ', ' ORDER BY place)
    FROM penstock.swap_columns(fresh) WHERE name NOT IN (SELECT name FROM penstock.swap_columns(target));
BEGIN
  CALL penstock.alter_politely(target, actions);
END $$;

CREATE OR REPLACE PROCEDURE penstock.drop_other_columns(target regclass, fresh regclass)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  actions CONSTANT text := string_agg(format('DROP %I', name), ', ')
    FROM penstock.swap_columns(target) WHERE name NOT IN (SELECT name FROM penstock.swap_columns(fresh));
BEGIN
  CALL penstock.alter_politely(target, actions);
END $$;

CREATE OR REPLACE PROCEDURE penstock.alter_politely(target regclass, actions text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF actions IS NULL THEN RETURN; END IF;
  PERFORM penstock.lock_politely(ARRAY[target], '{ACCESS EXCLUSIVE}');
  EXECUTE format('ALTER TABLE %s %s', target, actions);
END $$;

-- Drops those of Penstock's indexes that are not named.
CREATE OR REPLACE PROCEDURE penstock.drop_other_indexes(target regclass, keep name[])
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  indexes CONSTANT text := string_agg(id::text, ', ') FROM penstock.swap_indexes(target) WHERE ours AND name <> ALL (keep);
BEGIN
  IF indexes IS NULL THEN RETURN; END IF;
  PERFORM penstock.lock_politely(ARRAY[target], '{ACCESS EXCLUSIVE}');
  EXECUTE 'DROP INDEX ' || indexes;
END $$;

-- True means that the target lacks the index, and is locked for building it.
CREATE OR REPLACE FUNCTION penstock.must_build_index(target regclass, index_name name) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF EXISTS (SELECT FROM penstock.swap_indexes(target) WHERE name = index_name) THEN RETURN false; END IF;
  PERFORM penstock.lock_politely(ARRAY[target], '{SHARE}');
  RETURN true;
END $$;
