-- The enum labels and composite attributes within some types, at any depth.
-- Altering one changes the text of stored values, and fires no trigger.
CREATE OR REPLACE FUNCTION penstock.type_facts(types oid[]) RETURNS SETOF text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
  WITH RECURSIVE contained (type) AS (
    SELECT unnest(types)
    UNION
    SELECT unnest(ARRAY[typelem, typbasetype]
                  || ARRAY(SELECT atttypid FROM pg_attribute WHERE attrelid = typrelid AND attnum > 0)
                  || ARRAY(SELECT rngsubtype FROM pg_range WHERE type IN (rngtypid, rngmultitypid)))
    FROM contained JOIN pg_type ON oid = type)
  SELECT concat_ws(':', 'label', oid, xmin) FROM pg_enum WHERE enumtypid = ANY (ARRAY(TABLE contained))
  UNION ALL
  SELECT concat_ws(':', 'attribute', attrelid, attnum, xmin) FROM pg_attribute
  WHERE attnum > 0 AND attrelid = ANY (ARRAY(SELECT typrelid FROM pg_type WHERE oid = ANY (ARRAY(TABLE contained))))
$$;
