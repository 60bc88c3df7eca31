-- Whether a merge deletes and inserts a changed row, rather than update it. Two
-- rows may trade values in a unique index of the user's, which checks each update
-- alone. A foreign key with an action would take the delete at its word.
CREATE OR REPLACE FUNCTION penstock.replaces_rows(target regclass) RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF NOT EXISTS (SELECT FROM pg_index WHERE indrelid = target AND (indisunique OR indisexclusion) AND indimmediate
                 AND NOT EXISTS (SELECT FROM pg_description WHERE objoid = indexrelid AND description = 'Built by Penstock.')) THEN
    RETURN false;
  END IF;
  RETURN NOT EXISTS (SELECT FROM pg_constraint WHERE confrelid = target AND (confdeltype <> 'a' OR confupdtype NOT IN ('a', 'r')));
END $$;

-- Raises if key is the text of a key that two rows share.
CREATE OR REPLACE FUNCTION penstock.refuse_duplicate(columns text, key text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF key IS NOT NULL THEN
    RAISE unique_violation USING MESSAGE = 'the declared key is not unique', DETAIL = format('Key (%s)=%s is duplicated.', columns, key);
  END IF;
END $$;

-- Counts rows that the request updated before its merge.
CREATE OR REPLACE PROCEDURE penstock.log_updates(rows bigint)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  UPDATE penstock.request SET updated = updated + rows WHERE id = penstock.request_id();
END $$;
