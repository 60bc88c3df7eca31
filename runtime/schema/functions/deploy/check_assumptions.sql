-- Raises if the load's SQL was generated for a schema that this database does not
-- have. Call it under the project's search path, in which views were spelled.
CREATE OR REPLACE PROCEDURE penstock.check_assumptions(load text)
LANGUAGE plpgsql SET quote_all_identifiers = off AS $$
DECLARE
  a penstock.assumption;
  seen text;
  copy CONSTANT text := 'penstock.assumed_by_' || pg_backend_pid();
  fault text;
BEGIN
  FOR a IN SELECT * FROM penstock.assumption s WHERE s.load = $1 ORDER BY object, kind, detail LOOP
    IF a.kind = 'view' THEN
      seen := pg_get_viewdef(to_regclass(a.object));
      CONTINUE WHEN btrim(seen, '; ') = a.value;
      -- Another version of PostgreSQL spells the same view differently.
      BEGIN
        EXECUTE format('CREATE VIEW %s AS %s', copy, a.value);
        a.value := pg_get_viewdef(copy::regclass);
        EXECUTE format('DROP VIEW %s', copy);
      EXCEPTION WHEN syntax_error_or_access_rule_violation THEN
        seen := NULL;
      END;
    ELSE
      seen := penstock.observe(a);
    END IF;
    CONTINUE WHEN seen = a.value;
    fault := CASE a.kind
      WHEN 'view' THEN format('view %s has changed', a.object)
      WHEN 'column' THEN format('column %s.%I was %s, and is %s', a.object, a.detail, a.value, coalesce(seen, 'gone'))
      WHEN 'not null' THEN format('NOT NULL on %s.%I is %s', a.object, a.detail, coalesce(seen, 'gone'))
      WHEN 'columns' THEN format('* stands for other columns of %s than it did', a.object)
      WHEN 'key' THEN format('the unique key %s of %s is %s', a.detail, a.object, coalesce(seen, 'gone'))
      WHEN 'name' THEN format('%I.%I now hides the table that the load reads', a.detail, a.object)
      WHEN 'function' THEN format('function %s is %s', a.object, coalesce(seen, 'gone'))
    END;
    RAISE object_not_in_prerequisite_state USING MESSAGE = fault,
      HINT = 'Run penstock generate (after penstock pull, if there is a schema.sql), then penstock deploy, or else the job.';
  END LOOP;
END $$;
