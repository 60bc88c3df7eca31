-- Gives an outbound job's copy of what it sent the columns of a new definition, by
-- moving its rows to fresh. A new column is NULL there, so its values go out as updates.
-- So does a row whose value a new type cannot hold, which gets true in the column named blurred.
CREATE OR REPLACE PROCEDURE penstock.carry_over(job text, sent text, fresh regclass, key name[], ended name, blurred name)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  old CONSTANT regclass := to_regclass(sent);
  c record;
  carried text[];
  changed text[] := ARRAY[format('%I', blurred)];
  value text;
  lossy boolean;
  unmatched boolean := false;
BEGIN
  IF old IS NOT NULL THEN
    FOR c IN
      SELECT attname, format_type(f.atttypid, f.atttypmod) AS type, (o.atttypid, o.atttypmod) = (f.atttypid, f.atttypmod) AS same
      FROM pg_attribute f LEFT JOIN (SELECT * FROM pg_attribute WHERE attrelid = old) o USING (attname)
      WHERE f.attrelid = fresh AND f.attnum > 0 AND attname <> blurred ORDER BY f.attnum
    LOOP
      -- Even a NOT NULL domain takes this NULL.
      value := CASE WHEN c.same THEN quote_ident(c.attname) ELSE format('(SELECT %I FROM %s LIMIT 0)', c.attname, fresh) END;
      lossy := c.same IS NOT TRUE;
      IF NOT c.same THEN
        BEGIN
          EXECUTE format('SELECT bool_or(%I::text <> %1$I::text::%s::text COLLATE "C") FROM %s', c.attname, c.type, old) INTO lossy;
          value := format('%I::text::%s', c.attname, c.type);
        EXCEPTION WHEN data_exception OR integrity_constraint_violation THEN NULL;
        END;
        changed := changed || format('%I::text IS DISTINCT FROM %s::text COLLATE "C"', c.attname, value);
      END IF;
      carried := carried || value;
      unmatched := unmatched OR (lossy AND c.attname = ANY (key)) IS TRUE;
    END LOOP;
    EXECUTE format('INSERT INTO %s SELECT %s, nullif(%s, false) FROM %s', fresh, array_to_string(carried, ', '), array_to_string(changed, ' OR '), old);
    EXECUTE format('SELECT EXISTS (SELECT FROM %s WHERE %I IS NULL GROUP BY %s HAVING $1 OR count(*) > 1)',
                   fresh, ended, (SELECT string_agg(quote_ident(k), ', ') FROM unnest(key) k)) INTO unmatched USING unmatched;
    IF unmatched THEN
      RAISE object_not_in_prerequisite_state USING
        MESSAGE = format('the new key of %s (%s) does not identify the rows that it has sent', job, array_to_string(key, ', ')),
        HINT = format('Empty the receiver and run penstock remove %s; the next run then sends every row.', job);
    END IF;
    EXECUTE format('DROP TABLE %s', old);
    -- No earlier package can have the same content again.
    DELETE FROM penstock.shipment s WHERE s.job = $1 AND delivered = entries;
    UPDATE penstock.shipment s SET token = gen_random_uuid() WHERE s.job = $1;
  END IF;
  EXECUTE format('ALTER TABLE %s RENAME TO %I', fresh, (parse_ident(sent))[2]);
  UPDATE penstock.load SET target_table = fresh WHERE name = job;
END $$;

-- Records the entries that the request has counted in its log. Size 0 is one package.
CREATE OR REPLACE PROCEDURE penstock.ship(first_entry bigint, package_size bigint, format text)
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
  INSERT INTO penstock.shipment (request, job, first_entry, entries, package_size, format)
  SELECT id, load, $1, entries, coalesce(nullif($2, 0), entries), $3
  FROM penstock.request, LATERAL (SELECT inserted + updated + deleted) e (entries) WHERE id = penstock.request_id() AND entries > 0
$$;

-- Applies a new format to all kept requests, and a smaller size to one that is not
-- delivered. Other content must not go under the same idempotency key.
CREATE OR REPLACE PROCEDURE penstock.repack(job text, package_size bigint, format text)
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
  UPDATE penstock.shipment
  SET token = gen_random_uuid(), format = $3, package_size = least(package_size, CASE WHEN delivered < entries THEN nullif($2, 0) END)
  WHERE job = $1 AND (format <> $3 OR delivered < entries AND least(package_size, entries - delivered) > nullif($2, 0))
$$;

-- The number of the request's first entry.
CREATE OR REPLACE FUNCTION penstock.first_entry() RETURNS bigint LANGUAGE sql STABLE PARALLEL SAFE
RETURN current_setting('penstock.first_entry')::bigint;

CREATE OR REPLACE PROCEDURE penstock.log_inserts(rows bigint)
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
  UPDATE penstock.request SET inserted = $1 WHERE id = penstock.request_id()
$$;
