-- Chooses the units that the package step works on. The last package has no end.
CREATE OR REPLACE PROCEDURE penstock.begin_package(number integer, worker integer, first_unit bigint, end_unit bigint)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  unused text;
BEGIN
  end_unit := coalesce(end_unit, 4294967294);
  unused := set_config('penstock.package', number::text, true) || set_config('penstock.worker', worker::text, true)
    || set_config('penstock.first_unit', first_unit::text, true) || set_config('penstock.end_unit', end_unit::text, true)
    || set_config('penstock.first_tid', format('(%s,0)', first_unit), true) || set_config('penstock.end_tid', format('(%s,0)', end_unit), true)
    || set_config('penstock.package_start', extract(epoch FROM clock_timestamp())::text, true);
END $$;

CREATE OR REPLACE PROCEDURE penstock.log_package(computed bigint)
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
  INSERT INTO penstock.package (request, number, worker, first_unit, end_unit, rows, started_at, finished_at)
  VALUES (penstock.request_id(), current_setting('penstock.package')::integer, current_setting('penstock.worker')::integer,
          penstock.first_unit(), penstock.end_unit(), computed,
          to_timestamp(current_setting('penstock.package_start')::float8), clock_timestamp())
$$;
