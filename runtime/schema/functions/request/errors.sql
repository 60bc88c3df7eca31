-- Raises if an error stack has more rows than allowed. They roll back with the
-- request, so the error's detail holds the first of them, as JSON.
CREATE OR REPLACE PROCEDURE penstock.refuse_errors(errors regclass, allowed bigint)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  stacked bigint;
  first json;
BEGIN
  EXECUTE format('SELECT count(*) FROM %s', errors) INTO stacked;
  IF stacked <= allowed THEN RETURN; END IF;
  EXECUTE format('SELECT json_agg(e) FROM (SELECT penstock_reason AS reason, penstock_row AS row FROM %s
                                           ORDER BY penstock_request DESC LIMIT 1000) e', errors) INTO first;
  RAISE SQLSTATE 'PN001' USING DETAIL = first, HINT = 'penstock errors lists them.',
    MESSAGE = format('%s; the first: %s: %s',
      CASE WHEN allowed = 0 THEN 'rows have errors' ELSE format('more than max_errors (%s) rows have errors', allowed) END,
      first -> 0 ->> 'reason', left(first -> 0 ->> 'row', 500));
END $$;

-- Takes the rows that are held back out of a rebuild's count.
CREATE OR REPLACE PROCEDURE penstock.log_held(rows bigint)
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
  UPDATE penstock.request SET inserted = inserted - $1 WHERE id = penstock.request_id()
$$;

-- A load's error stack: the rows that it holds back, and those that failed its last request.
CREATE OR REPLACE FUNCTION penstock.errors(l penstock.load) RETURNS TABLE (request bigint, held boolean, reason text, "row" jsonb)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  last CONSTANT penstock.request := r FROM penstock.request r WHERE r.load = l.name AND r.state <> 'running' ORDER BY r.id DESC LIMIT 1;
BEGIN
  IF last.errors IS NOT NULL THEN
    RETURN QUERY SELECT last.id, false, e ->> 'reason', e -> 'row' FROM jsonb_array_elements(last.errors) e;
  ELSIF to_regclass(l.error_table) IS NOT NULL THEN
    RETURN QUERY EXECUTE format('SELECT penstock_request, true, penstock_reason, penstock_row FROM %s', l.error_table::regclass);
  END IF;
END $$;
