-- Stops logging a source's changes. Its consumers compare in full until it resumes.
CREATE OR REPLACE FUNCTION penstock.pause_capture(source text) RETURNS void
LANGUAGE sql AS $$ SELECT penstock.set_paused(source, true) $$;
