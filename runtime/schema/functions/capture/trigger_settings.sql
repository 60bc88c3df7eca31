-- The settings that a source's trigger function pins. Pinning any adds a quarter to
-- the cost of a row trigger, so that has none unless some value's text needs them.
CREATE OR REPLACE FUNCTION penstock.trigger_settings(source text) RETURNS text[]
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  settings text[];
BEGIN
  IF EXISTS (SELECT FROM penstock.captured_columns(source)
             WHERE type <> field_type AND type <> ALL ('{bpchar, json}'::regtype[])
               AND NOT EXISTS (SELECT FROM pg_enum WHERE enumtypid = type)) THEN
    settings := penstock.text_settings();
  END IF;
  IF NOT penstock.in_tree(to_regclass(source)) THEN
    settings := settings || '{jit = off}'; -- for the transition tables' queries
  END IF;
  RETURN CASE WHEN settings IS NOT NULL THEN 'search_path = pg_catalog, pg_temp'::text || settings END;
END $$;
