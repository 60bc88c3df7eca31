-- The functions with the ids in $1, as they return the types in $2. A user's aggregate
-- is always marked IMMUTABLE, so it is judged by the functions that it is made of.
SELECT p.proname::text,
       format('%s.%I(%s)', p.pronamespace::regnamespace, p.proname, (
         -- A type is qualified even where the search path finds it.
         SELECT string_agg(CASE WHEN a.typnamespace = 'pg_catalog'::regnamespace OR NOT pg_type_is_visible(a.oid) THEN ''
                                ELSE a.typnamespace::regnamespace || '.' END || format_type(a.oid, NULL), ', ' ORDER BY place)
         FROM unnest(p.proargtypes) WITH ORDINALITY argument (type, place) JOIN pg_type a ON a.oid = argument.type)),
       p.oid < 16384,
       greatest(p.provolatile::text,
                (SELECT max(part.provolatile::text) FROM pg_aggregate a
                 JOIN pg_proc part ON part.oid IN (a.aggtransfn, a.aggfinalfn)
                 WHERE a.aggfnoid = p.oid AND p.oid >= 16384)),
       p.prokind = 'a', p.proretset,
       ARRAY(SELECT name FROM unnest(p.proargnames, p.proargmodes) arg (name, mode) WHERE mode IN ('o', 'b', 't'))
       || ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0 AND NOT attisdropped ORDER BY attnum),
       coalesce(t.typtype = 'd', false),
       CASE WHEN p.oid >= 16384 THEN concat(p.prosrc, pg_get_function_sqlbody(p.oid)) ELSE '' END
FROM (SELECT DISTINCT * FROM unnest($1::text[]::oid[], $2::text[]::oid[])) AS call (id, result)
JOIN pg_proc p ON p.oid = call.id
LEFT JOIN pg_type t ON t.oid = call.result
ORDER BY 2, call.result
