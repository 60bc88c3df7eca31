package load_test

import (
	"testing"

	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/manifest"
)

const (
	byScan      = "capture: {sale: scan}"
	byTimestamp = "capture: {sale: {timestamp: changed}}"
	stamping    = `ALTER TABLE sale ADD changed timestamptz DEFAULT '2020-01-01';
		CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.changed := now(); RETURN NEW; END $$;
		CREATE TRIGGER stamp BEFORE INSERT OR UPDATE ON sale FOR EACH ROW EXECUTE FUNCTION stamp();`
)

func seeAllSessions(t *testing.T, p *project) {
	t.Helper()
	p.DB.As(p.DB.AdminURL).Exec(t, "GRANT pg_read_all_stats TO "+p.DB.Role)
}

func TestCaptureWithoutTriggers(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ table, settings string }{
		"scan": {plainSale, byScan}, "scan of partitions": {partedSale, byScan},
		"timestamp": {plainSale, byTimestamp}, "timestamp of partitions": {partedSale, byTimestamp},
	} {
		t.Run(name, func(t *testing.T) {
			p := generated(t, productTable+c.table+shopRows+stamping, shopFiles(c.settings, "rows"))
			seeAllSessions(t, p)
			p.Expect(t, load.Full, plainly)
			p.DB.AssertValue(t, "SELECT string_agg(DISTINCT tgname, ' ') FROM pg_trigger WHERE tgrelid = 'sale'::regclass", "stamp")

			commit := hold(t, p.DB, "SAVEPOINT s; UPDATE sale SET quantity = 77 WHERE id = 777; RELEASE s; INSERT INTO sale VALUES (5000, 1, 1)")
			// The watermark has whole seconds.
			p.DB.WaitFor(t, "clock_timestamp() > '"+p.DB.Value(t, "now() + '1 s'")+"'")
			for _, mode := range modes {
				p.DB.Exec(t, "UPDATE sale SET quantity = quantity + 1 WHERE id < 9; UPDATE product SET category = category || '+' WHERE id = 2")
				p.Expect(t, load.Delta, load.Options{Mode: mode})
			}
			commit()
			p.Psql(t, "rows", manifest.Delta)
			p.AssertExact(t)

			p.DB.Exec(t, "DELETE FROM sale WHERE id = 20; UPDATE sale SET id = 6000 WHERE id = 21")
			if c.settings == byScan {
				p.Expect(t, load.Delta, plainly)
				p.DB.Exec(t, "VACUUM (FREEZE) sale")
				p.DB.Exec(t, trade)
				p.DB.Exec(t, "VACUUM (FULL, FREEZE) sale")
				p.Expect(t, "", plainly)
				p.DB.Exec(t, "TRUNCATE sale")
				p.Expect(t, "", plainly)
				return
			}
			// A timestamp cannot show a delete; only a full load does.
			p.Run(t, plainly)
			p.DB.AssertValue(t, "SELECT string_agg(id::text, ' ' ORDER BY id) FROM mart.rows WHERE id IN (20, 21, 6000)", "20 21 6000")
			p.Expect(t, load.Full, load.Options{Full: true})
		})
	}
}

func TestTimestampCaptureStopsRatherThanGuess(t *testing.T) {
	p := loaded(t, shopSetup+stamping, shopFiles(byTimestamp, "rows"))
	p.DB.Exec(t, "BEGIN; UPDATE sale SET quantity = 60 WHERE id = 6; PREPARE TRANSACTION '"+p.DB.Name+"'")
	p.Stops(t, plainly, "prepared transaction")
	p.DB.Exec(t, "COMMIT PREPARED '"+p.DB.Name+"'")

	_, url := p.DB.NewRole(t)
	p.DB.As(url).Connect(t)
	p.Stops(t, plainly, "GRANT pg_read_all_stats TO "+p.DB.Role)
	seeAllSessions(t, p)
	p.Expect(t, load.Delta, plainly)
}

func TestPollingFallsBackToCompare(t *testing.T) {
	p := loaded(t, shopSetup, files{
		"loads/lookup.sql": shopLoads["rows"], "loads/lookup.yaml": "capture: {product: scan, sale: scan}",
		"loads/total.sql": "SELECT product, sum(quantity) FROM sale GROUP BY 1", "loads/total.yaml": "capture: scan",
		"loads/keyless.sql": "SELECT quantity FROM sale", "loads/keyless.yaml": "capture: scan",
	})
	for _, l := range p.Gen.Manifest.Loads {
		p.AssertStrategy(t, l.Name, manifest.Compare)
	}
	p.Change(t, trade)
	p.DB.AssertValue(t, "SELECT count(*) FROM pg_trigger WHERE NOT tgisinternal", "0")
}

func TestScanNeedsOnlyTheRightToRead(t *testing.T) {
	p := generated(t, shopSetup, files{"loads/t.sql": "TABLE sale"})
	reader, url := p.DB.NewRole(t)
	p.DB.Exec(t, "GRANT CREATE ON DATABASE "+p.DB.Name+" TO "+reader)
	p.Connect(t, url, 4)
	p.Fails(t, plainly, "GRANT SELECT ON public.sale TO "+reader)
	p.DB.Exec(t, "GRANT SELECT ON sale TO "+reader)
	p.Fails(t, plainly, "GRANT "+p.DB.Role+" TO "+reader)

	check(t, p.Generate(t, files{"loads/t.yaml": "capture: scan"}))
	p.DB = p.DB.As(p.DB.AdminURL)
	p.Deploy(t)
	p.Change(t, trade)
}

func TestPauseAndResume(t *testing.T) {
	p := loadedShop(t)
	p.DB.Exec(t, "SELECT penstock.pause_capture('public.sale')")
	for range 2 {
		p.DB.Exec(t, trade)
		if logged := shadowRows(t, p, "public.sale"); logged != "0" {
			t.Errorf("paused capture logged %s rows", logged)
		}
		p.Expect(t, load.Full, plainly)
	}
	p.DB.Exec(t, trade)
	p.DB.Exec(t, "SELECT penstock.resume_capture('public.sale')")
	p.Expect(t, load.Full, plainly)
	p.Change(t, trade)

	p.DB.Exec(t, "SELECT penstock.pause_capture('public.sale');"+trade+"SELECT penstock.resume_capture('public.sale')")
	p.Expect(t, load.Full, plainly)
}
