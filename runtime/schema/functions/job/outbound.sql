-- Gives an outbound job's copy of what it sent the columns of a new definition, by
-- moving its rows to fresh. A new column is NULL there, so its values go out as updates.
CREATE OR REPLACE PROCEDURE penstock.carry_over(job text, sent text, fresh regclass)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  old CONSTANT regclass := to_regclass(sent);
BEGIN
  IF old IS NOT NULL THEN
    EXECUTE (SELECT format('INSERT INTO %s (%s) SELECT %s FROM %s', fresh, string_agg(quote_ident(attname), ', '),
                           string_agg(format(CASE WHEN (o.atttypid, o.atttypmod) = (f.atttypid, f.atttypmod) THEN '%I' ELSE '%I::text::%s' END,
                                             attname, format_type(f.atttypid, f.atttypmod)), ', '), old)
             FROM pg_attribute f JOIN pg_attribute o USING (attname)
             WHERE (f.attrelid, o.attrelid) = (fresh, old) AND f.attnum > 0 AND NOT o.attisdropped);
    EXECUTE format('DROP TABLE %s', old);
    -- No earlier package can have the same content again.
    DELETE FROM penstock.shipment s WHERE s.job = $1 AND delivered = entries;
    UPDATE penstock.shipment s SET token = gen_random_uuid() WHERE s.job = $1;
  END IF;
  EXECUTE format('ALTER TABLE %s RENAME TO %I', fresh, (parse_ident(sent))[2]);
  UPDATE penstock.load SET target_table = fresh WHERE name = job;
END $$;

-- Records the entries that the request has counted in its log. Size 0 is one package.
CREATE OR REPLACE PROCEDURE penstock.ship(first_entry bigint, package_size bigint)
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
  INSERT INTO penstock.shipment (request, job, first_entry, entries, package_size)
  SELECT id, load, $1, entries, coalesce(nullif($2, 0), entries)
  FROM penstock.request, LATERAL (SELECT inserted + updated + deleted) e (entries) WHERE id = penstock.request_id() AND entries > 0
$$;

-- The number of the request's first entry.
CREATE OR REPLACE FUNCTION penstock.first_entry() RETURNS bigint LANGUAGE sql STABLE PARALLEL SAFE
RETURN current_setting('penstock.first_entry')::bigint;

CREATE OR REPLACE PROCEDURE penstock.log_inserts(rows bigint)
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
  UPDATE penstock.request SET inserted = $1 WHERE id = penstock.request_id()
$$;
