-- Takes a range for this transaction, unless another has it. A patient caller waits
-- for that other one, and takes the range if it does not commit.
CREATE OR REPLACE FUNCTION penstock.claim_range(load text, snapshot text, number bigint, patient boolean) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = 0 AS $$
BEGIN
  IF NOT patient THEN SET LOCAL lock_timeout = '1ms'; END IF;
  INSERT INTO penstock.claim VALUES (load, snapshot, number);
  RETURN true;
EXCEPTION WHEN unique_violation OR lock_not_available THEN
  RETURN false;
END $$;
