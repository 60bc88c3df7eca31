-- Whether a source's shadow table, function and triggers need no repair.
CREATE OR REPLACE FUNCTION penstock.capture_installed(source text) RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN EXISTS (
    SELECT FROM penstock.source
    WHERE name = $1 AND to_regclass($1) IS NOT NULL AND signature = penstock.capture_signature($1)
      AND ARRAY(SELECT concat_ws(' ', tgrelid, tgtype, tgenabled, tgqual IS NOT NULL)
                FROM penstock.installed_triggers($1) ORDER BY tgrelid, tgtype)
        = ARRAY(SELECT concat_ws(' ', rel, type, CASE WHEN paused_at IS NULL THEN enabled ELSE 'D' END, conditional)
                FROM penstock.wanted_triggers($1) ORDER BY rel, type));
END $$;
