-- A hash of the Go code with which a load's last full load began; NULL if unknown.
ALTER TABLE penstock.load ADD routine_version text;
