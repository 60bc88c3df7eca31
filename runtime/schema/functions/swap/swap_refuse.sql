-- Stops the swap if any object is in its way.
CREATE OR REPLACE FUNCTION penstock.swap_refuse(target text, objects text[])
RETURNS void LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
  IF cardinality(objects) > 0 THEN
    RAISE '% cannot be replaced without losing %', target,
          objects[1] || coalesce(' and ' || nullif(cardinality(objects) - 1, 0) || ' more', '')
      USING ERRCODE = 'dependent_objects_still_exist',
            HINT = 'Drop or undo these, run again, then restore them: ' || array_to_string(objects, '; ') || '.';
  END IF;
END
$$;
