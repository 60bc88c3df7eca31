-- An archive's files, with the least and greatest value of each column whose range is known.
CREATE OR REPLACE FUNCTION penstock.archive_files(source text) RETURNS TABLE (name text, low jsonb, high jsonb)
LANGUAGE sql STABLE ROWS 100 SET search_path = pg_catalog, pg_temp AS $$
  WITH now AS MATERIALIZED (
    SELECT * FROM jsonb_to_recordset(penstock.archive_columns($1)) c (id integer, name text, type text)
    -- Ranges of text are in the order of UTF-8.
    WHERE type !~ '^(text|character)' OR current_setting('server_encoding') IN ('UTF8', 'LATIN1', 'SQL_ASCII'))
  SELECT f.name, coalesce(ranges.low, '{}'), coalesce(ranges.high, '{}')
  FROM penstock.archive_file f, LATERAL (
    SELECT jsonb_object_agg(now.name, c.least) AS low, jsonb_object_agg(now.name, c.greatest) AS high
    FROM jsonb_to_recordset(f.columns) c (id integer, type text, "least" text, "greatest" text) JOIN now USING (id, type)) ranges
  WHERE f.archive = (SELECT (penstock.archive_of($1)).id) AND f.listed
$$;

-- Reads a value as the archive spells it, whatever the session's currency.
CREATE OR REPLACE FUNCTION penstock.from_archive(spelled text, like_this anyelement) RETURNS anyelement
LANGUAGE plpgsql STABLE PARALLEL SAFE SET lc_monetary = 'C' AS $$ BEGIN RETURN spelled; END $$;

CREATE OR REPLACE FUNCTION penstock.refuse_twin(source text, key text, twin text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF twin IS NOT NULL THEN
    RAISE unique_violation USING MESSAGE = format('%s and its archive together hold (%s) = %s twice', source, key, twin),
      HINT = 'The key of an archived row was used again. Give the newer row another key, or delete it; restore it first if it is archived too.';
  END IF;
END $$;
