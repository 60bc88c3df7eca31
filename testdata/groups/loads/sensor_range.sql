SELECT sensor, min(celsius) AS lowest, max(celsius) AS highest
FROM reading
GROUP BY sensor
