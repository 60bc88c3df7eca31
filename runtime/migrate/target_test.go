package migrate_test

import "testing"

func TestAForeignKeyThatTheTargetGainsNeverCascades(t *testing.T) {
	const note = "ALTER TABLE note ADD FOREIGN KEY (region) REFERENCES region ON DELETE CASCADE"
	r := newRig(t, shop, everything)
	r.do("init")
	r.target.Exec(t, "CREATE TABLE note AS SELECT 1 AS region; "+note)
	r.source.Exec(t, trade)
	r.do("delta")
	r.source.Exec(t, trade)
	r.at = map[string]func(){"open": func() { r.target.Exec(t, note) }}
	r.fails("delta", "was added to the target just now")
	r.do("final")
	r.sameRows()
	r.target.AssertValue(t, "SELECT (count(*), (SELECT count(*) FROM pg_constraint WHERE conrelid = 'note'::regclass AND convalidated)) FROM note", "(1,1)")
}

func TestAFinishedMigrationIsNotBegunAgainByAccident(t *testing.T) {
	r := newRig(t, shop, everything)
	r.do("init", "final", "unfreeze")
	r.target.Exec(t, "INSERT INTO region VALUES (2, 'new')")
	r.fails("replace", "is done", "--again")
	r.target.AssertValue(t, "SELECT count(*) FROM region", "2")
	r.do("again")
	r.identical()
}

const events = `
CREATE TABLE event (day int PRIMARY KEY, note text) PARTITION BY RANGE (day); CREATE INDEX ON event (note);
CREATE TABLE event_1 PARTITION OF event FOR VALUES FROM (0) TO (10); INSERT INTO event VALUES (1, 'a');`

func TestATargetThatHasTheTablesGetsAllThatHangsOnThem(t *testing.T) {
	r := newRig(t, shop+events+`ALTER TABLE region ADD event int REFERENCES event; CREATE MATERIALIZED VIEW names AS SELECT name FROM region;
		ALTER TABLE sale ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON sale USING (customer = 1)`, everything)
	r.do("init", "abort", "replace")
	r.source.Exec(t, "ALTER TABLE visit ENABLE ROW LEVEL SECURITY, ADD CHECK (page <> ''), ALTER page SET DEFAULT 'home'")
	r.identical()
}

func TestWhatTheTargetDefinesInAnotherWayIsNamed(t *testing.T) {
	r := newRig(t, `CREATE TABLE tag (name text DEFAULT 'x' CHECK (name <> '')); CREATE INDEX by_name ON tag (name); CREATE VIEW shown AS TABLE tag;
		CREATE FUNCTION one() RETURNS int LANGUAGE sql AS 'SELECT 1'`, everything)
	r.target.Exec(t, `CREATE TABLE tag (name text DEFAULT 'old'); CREATE INDEX by_name ON tag (lower(name)); CREATE VIEW shown AS TABLE tag LIMIT 1;
		CREATE FUNCTION one() RETURNS int LANGUAGE sql AS 'SELECT 2'`)
	r.do("init")
	r.contains(r.said, "own default value for public.tag.name, which differs", "own index public.by_name", "own view public.shown", "own function public.one()")
	r.do("final")
	r.same("SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = 'tag'::regclass")
}

func TestNewPartitionsArrive(t *testing.T) {
	for _, mode := range []string{"trigger", "scan", "none"} {
		t.Run(mode, func(t *testing.T) {
			r := newRig(t, events, "tables: [event]\ndelta: {tables: {event: "+mode+"}}")
			r.do("init")
			for _, change := range []string{
				"CREATE TABLE event_rest PARTITION OF event DEFAULT; INSERT INTO event VALUES (11, 'b'), (21, 'c')",
				`CREATE TABLE event_2 AS SELECT * FROM event WHERE day = 11; DELETE FROM event WHERE day = 11;
				ALTER TABLE event_2 ADD CONSTRAINT own_key PRIMARY KEY (day); CREATE INDEX own_index ON event_2 (note);
				ALTER TABLE event ATTACH PARTITION event_2 FOR VALUES FROM (10) TO (20)`,
			} {
				r.source.Exec(t, change)
				r.do("read", "delta")
			}
			r.identical()
		})
	}
}

func TestAGeneratedColumnMayDifferBetweenTheServers(t *testing.T) {
	const stem = "CREATE FUNCTION stem(text) RETURNS text IMMUTABLE LANGUAGE sql RETURN left($1, "
	r := newRig(t, stem+"2); CREATE TABLE word (word text, stem text GENERATED ALWAYS AS (stem(word)) STORED); INSERT INTO word VALUES ('added'), ('other')", everything)
	r.target.Exec(t, stem+"3)")
	r.do("init")
	r.source.Exec(t, "UPDATE word SET word = 'adding' WHERE word = 'added'")
	r.do("final")
	r.same("SELECT word FROM word")
}
