-- Each deployed load as a monitor.Load, less what gen/ and the log contribute.
SELECT json_build_object(
         'name', l.name, 'target', l.target, 'strategy', l.strategy, 'definition', l.definition,
         'loaded_at', l.loaded_at, 'deployed_at', l.deployed_at, 'now', now(),
         'staged_at', least((SELECT min(staged_at) FROM penstock.shipment WHERE job = l.name AND delivered < entries),
                            (SELECT min(started_at) FROM penstock.request WHERE id IN (SELECT request FROM penstock.unit_of_work WHERE load = l.name AND state <> 'processed'))),
         'rebuild_reason', penstock.rebuild_reason(l.name),
         'connection', l.connection, 'held', (SELECT count(*) FROM penstock.errors(l) e WHERE e.held),
         'packages', penstock.packages_left(l.name) + (SELECT coalesce(sum(ceil((entries - delivered) / package_size::numeric)), 0) FROM penstock.shipment WHERE job = l.name),
         'skipped', l.skipped, 'polled', jsonb_path_query_array(l.polled, 'lax $[*] ? (exists (@.source))'),
         'sources', (SELECT coalesce(json_agg(b ORDER BY b.source), '[]') FROM penstock.backlog(l.name) b))
FROM penstock.load l
WHERE l.strategy <> 'migration'
