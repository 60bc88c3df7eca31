-- Empties work tables. A small one is cheaper to delete from than to truncate, and
-- truncating would wait for a dump.
CREATE OR REPLACE PROCEDURE penstock.clear(VARIADIC tables regclass[])
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  work regclass;
  bytes bigint;
BEGIN
  FOREACH work IN ARRAY tables LOOP
    bytes := pg_total_relation_size(work);
    BEGIN
      IF bytes > 500000 THEN
        EXECUTE format('LOCK %1$s NOWAIT; TRUNCATE %1$s', work);
        CONTINUE;
      END IF;
    EXCEPTION WHEN lock_not_available THEN
      NULL;
    END;
    IF pg_relation_size(work) > 0 THEN EXECUTE format('DELETE FROM %s', work); END IF;
  END LOOP;
END $$;
