-- Saves a time before which no write began that a later snapshot could miss. It
-- must commit before that snapshot is taken. It raises rather than guess.
CREATE OR REPLACE PROCEDURE penstock.propose_watermark(load text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  oldest timestamptz;
  hidden boolean;
BEGIN
  SELECT least(now(), min(xact_start)), bool_or(query = '<insufficient privilege>' OR state = 'disabled') INTO oldest, hidden
  FROM pg_stat_activity WHERE datname = current_database() AND usesysid IS NOT NULL;
  IF hidden THEN
    RAISE insufficient_privilege USING MESSAGE = 'capture by timestamp must see when every open transaction began',
      HINT = format('GRANT pg_read_all_stats TO %I; and keep track_activities on.', current_user);
  END IF;
  IF EXISTS (SELECT FROM pg_prepared_xacts WHERE database = current_database()) THEN
    RAISE object_not_in_prerequisite_state USING MESSAGE = 'capture by timestamp cannot tell when a prepared transaction began',
      HINT = 'Run the request again once it has ended.';
  END IF;
  UPDATE penstock.load SET next_watermark = oldest WHERE name = $1;
END $$;
