-- Runs steps, each {object, command}. An object whose command is rejected stops the swap.
CREATE OR REPLACE FUNCTION penstock.swap_execute(target text, steps text[])
RETURNS void LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
  step text[];
BEGIN
  IF cardinality(steps) = 0 THEN
    RETURN;
  END IF;
  FOREACH step SLICE 1 IN ARRAY steps LOOP
    EXECUTE step[2];
  END LOOP;
EXCEPTION WHEN syntax_error_or_access_rule_violation OR integrity_constraint_violation OR data_exception
            OR feature_not_supported OR program_limit_exceeded OR raise_exception THEN
  PERFORM penstock.swap_refuse(target, ARRAY[format('%s (%s)', step[1], SQLERRM)]);
END
$$;
