-- Before a merge in place: drops those of Penstock's indexes on target that fresh
-- lacks, since an old key may not hold for the new rows. If there are any, readers
-- are locked out until commit.
CREATE OR REPLACE FUNCTION penstock.drop_outdated_indexes(target regclass, fresh regclass)
RETURNS void LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
  indexes text := (SELECT string_agg(outdated::text, ', ') FROM penstock.swap_unmatched_indexes(target, fresh));
BEGIN
  IF indexes IS NOT NULL THEN
    PERFORM penstock.lock_politely(ARRAY[target], ARRAY['ACCESS EXCLUSIVE']);
    EXECUTE 'DROP INDEX ' || indexes;
  END IF;
END
$$;
