-- The SET clauses under which a type's text does not depend on the writer's
-- session. Each costs time on every write, so common types get only their own.
CREATE OR REPLACE FUNCTION penstock.text_settings(type oid) RETURNS SETOF text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
  SELECT 'SET ' || setting
  FROM (VALUES ('DateStyle = ISO', '{date, timestamp, timestamptz}'::regtype[]),
               ('TimeZone = UTC', '{timestamptz}'),
               ('IntervalStyle = postgres', '{interval}'),
               ('extra_float_digits = 3', '{real, float8}'),
               ('bytea_output = hex', '{bytea}'),
               ('lc_monetary = ''C''', '{money}'),
               ('quote_all_identifiers = off', '{}')) s (setting, needed_by)
  WHERE type = ANY (needed_by)
     OR type <> ALL ('{date, timestamp, timestamptz, interval, real, float8, bytea, money, time,
                       boolean, int2, int4, int8, numeric, text, varchar, bpchar, uuid, json, jsonb}'::regtype[])
        AND NOT EXISTS (SELECT FROM pg_enum WHERE enumtypid = type)
$$;
