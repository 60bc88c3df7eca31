-- The steps that give fresh the user's indexes and storage settings. They can be
-- slow, so they run before target is locked. Their text does not depend on
-- whether they have run.
CREATE OR REPLACE FUNCTION penstock.swap_preparation(target regclass, fresh regclass)
RETURNS text[] LANGUAGE plpgsql STABLE
SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
  alter_fresh constant text := 'ALTER TABLE ' || fresh;
BEGIN
  RETURN ARRAY(
    WITH kept_column AS (
      SELECT a.*, f.type = t.type AS same_type, alter_fresh || ' ALTER ' || quote_ident(attname) AS alter_it
      FROM penstock.swap_columns(target) t
      JOIN penstock.swap_columns(fresh) f USING (name)
      JOIN pg_attribute a ON a.attrelid = target AND a.attnum = t.attnum
    ), kept_index AS (
      SELECT t.*, copy, 'penstock.' || quote_ident(copy) AS qualified
      FROM penstock.swap_indexes(target) t
      LEFT JOIN penstock.swap_indexes(fresh) f ON t.ours AND f.ours AND f.shape = t.shape,
      LATERAL (SELECT CASE WHEN t.ours THEN f.name::text ELSE 'penstock_copy_' || t.id::oid END) c (copy)
      WHERE copy IS NOT NULL
    ), step (stage, object, command) AS (
      SELECT 1, 'its storage settings', alter_fresh || unnest(ARRAY[
        ' SET TABLESPACE ' || quote_ident(spcname),
        ' SET ' || penstock.swap_options(c.reloptions),
        ' SET ' || penstock.swap_options((SELECT reloptions FROM pg_class WHERE oid = c.reltoastrelid), 'toast.'),
        ' REPLICA IDENTITY ' || CASE c.relreplident WHEN 'f' THEN 'FULL' WHEN 'n' THEN 'NOTHING' END])
      FROM pg_class c LEFT JOIN pg_tablespace s ON s.oid = c.reltablespace WHERE c.oid = target
      UNION ALL
      SELECT 2, format('the settings of column %I', attname), alter_it || unnest(ARRAY[
        CASE WHEN attnotnull THEN ' SET NOT NULL' END,
        ' SET STATISTICS ' || nullif(attstattarget, -1),
        ' SET ' || penstock.swap_options(attoptions),
        ' SET COMPRESSION ' || CASE WHEN same_type THEN CASE attcompression WHEN 'p' THEN 'pglz' WHEN 'l' THEN 'lz4' END END,
        ' SET STORAGE ' || CASE WHEN same_type AND attstorage <> (SELECT typstorage FROM pg_type WHERE oid = atttypid) THEN
          CASE attstorage WHEN 'p' THEN 'PLAIN' WHEN 'e' THEN 'EXTERNAL' WHEN 'm' THEN 'MAIN' ELSE 'EXTENDED' END END])
      FROM kept_column
      UNION ALL
      SELECT 3, 'index ' || id, format('CREATE %s %I ON %s %s', kind, copy, fresh, method) FROM kept_index WHERE NOT ours
      UNION ALL
      SELECT 4, 'the settings of index ' || id, unnest(ARRAY[
        'ALTER INDEX ' || qualified || ' SET TABLESPACE ' || (SELECT quote_ident(spcname) FROM pg_tablespace WHERE oid = c.reltablespace),
        'ALTER INDEX ' || qualified || ' SET ' || penstock.swap_options(c.reloptions),
        'COMMENT ON INDEX ' || qualified || ' IS ' || CASE WHEN NOT ours THEN quote_literal(obj_description(id, 'pg_class')) END,
        CASE WHEN i.indisclustered THEN alter_fresh || ' CLUSTER ON ' || quote_ident(copy) END,
        CASE WHEN i.indisreplident THEN alter_fresh || ' REPLICA IDENTITY USING INDEX ' || quote_ident(copy) END]
        || ARRAY(SELECT format('ALTER INDEX %s ALTER %s SET STATISTICS %s', qualified, attnum, attstattarget)
                 FROM pg_attribute WHERE attrelid = id AND attstattarget >= 0))
      FROM kept_index JOIN pg_class c ON c.oid = id JOIN pg_index i ON i.indexrelid = id
      UNION ALL
      SELECT 5, 'its statistics', 'ANALYZE ' || fresh
      WHERE EXISTS (SELECT FROM kept_column WHERE attstattarget >= 0 OR attoptions IS NOT NULL)
         OR EXISTS (SELECT FROM pg_index WHERE indrelid = target AND indexprs IS NOT NULL)
    )
    SELECT ARRAY[object, command] FROM step WHERE command IS NOT NULL ORDER BY stage, object, command);
END
$$;
