-- Logs a source's changes again. Its fingerprint tells consumers of the gap.
CREATE OR REPLACE FUNCTION penstock.resume_capture(source text) RETURNS void
LANGUAGE sql AS $$ SELECT penstock.set_paused(source, false) $$;
