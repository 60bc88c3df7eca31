-- The newest $2 requests of the loads named in $1, or of all, each as a load.Request
-- with at most $3 of its transactions. $4 is 0, or the id of the only one.
SELECT json_build_object(
         'id', r.id, 'name', r.load, 'kind', r.kind, 'mode', r.mode, 'reason', r.reason,
         'state', penstock.request_state(r), 'error', r.error,
         'started_at', r.started_at, 'finished_at', r.finished_at,
         'inserted', r.inserted, 'updated', r.updated, 'deleted', r.deleted,
         'packages', (SELECT coalesce(json_agg(p ORDER BY p.number), '[]')
                      FROM penstock.package p WHERE p.request = r.id),
         'transactions', (
           SELECT json_build_object(
             'ready', sum(size) FILTER (WHERE state = 'ready'), 'processed', sum(size) FILTER (WHERE state = 'processed'),
             'failed', sum(size) FILTER (WHERE state = 'failed'),
             'listed', (SELECT coalesce(json_agg(t), '[]') FROM (
                          SELECT unnest(keys) AS key, package, state FROM (TABLE penstock.unit_of_work ORDER BY request, part) u
                          WHERE u.request = r.id LIMIT $3::bigint) t))
           FROM penstock.unit_of_work u, cardinality(keys) size WHERE u.request = r.id AND $3 > 0 HAVING count(*) > 0))
FROM penstock.request r
WHERE (coalesce(cardinality($1::text[]), 0) = 0 OR r.load = ANY ($1)) AND ($4::bigint = 0 OR r.id = $4)
ORDER BY r.id DESC
LIMIT nullif($2::bigint, 0)
