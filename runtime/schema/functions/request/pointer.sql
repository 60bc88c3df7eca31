-- The target equals its SELECT as of this snapshot. A migration has one for each table.
CREATE OR REPLACE FUNCTION penstock.pointer(load text) RETURNS pg_snapshot
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN coalesce(nullif(current_setting('penstock.since', true), '')::pg_snapshot, (SELECT pointer FROM penstock.load WHERE name = $1));
END $$;

-- No write that the pointer misses began before this. A timestamp column may round
-- to whole seconds.
CREATE OR REPLACE FUNCTION penstock.watermark(load text) RETURNS timestamptz
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (SELECT date_trunc('second', coalesce(nullif(current_setting('penstock.since_time', true), '')::timestamptz, watermark, '-infinity'))
          FROM penstock.load WHERE name = $1);
END $$;
