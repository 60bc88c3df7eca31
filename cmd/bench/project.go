package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/penstock-sql/penstock/examples/retail"
)

// project is a Penstock project of one load, and its database.
type project struct {
	*database
	dir, load, selectSQL string
	hasRoutine           bool
	generated
}

// generated is what `generate --json` says of a load.
type generated struct {
	Target      string
	Key, Advice []string
}

func definition(load string) string {
	if load == customerGroups {
		return read(ownFiles, "sql/"+load+".sql")
	}
	return read(retail.Files, "loads/"+load+".sql")
}

func (db *database) newProject(ctx context.Context, load, selectSQL string) (*project, error) {
	p, err := db.projectOf(ctx, map[string]string{"loads/" + load + ".sql": selectSQL})
	p.load, p.selectSQL = load, strings.TrimRight(selectSQL, ";\n")
	return p, err
}

// projectOf writes files, by slash path, and generates them.
func (db *database) projectOf(ctx context.Context, files map[string]string) (p *project, err error) {
	p = &project{database: db}
	if p.dir, err = os.MkdirTemp(db.bench.dir, "project"); err != nil {
		return p, err
	}
	for path, text := range files {
		path = filepath.Join(p.dir, path)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			return p, err
		}
	}
	return p, p.generate(ctx)
}

func (p *project) penstock(ctx context.Context, args ...string) *exec.Cmd {
	return exec.CommandContext(ctx, p.bench.Penstock, append([]string{"-C", p.dir, "--database", p.url()}, args...)...)
}

func (p *project) generate(ctx context.Context) error {
	text, err := output(p.penstock(ctx, "generate", "--json"))
	if err != nil {
		return err
	}
	var report struct{ Loads [1]generated }
	err = json.Unmarshal(text, &report)
	p.generated = report.Loads[0]
	return err
}

var advisedIndex = regexp.MustCompile(`CREATE INDEX .*\)`)

func (p *project) followAdvice(ctx context.Context) error {
	for _, statement := range advisedIndex.FindAllString(strings.Join(p.Advice, "\n"), -1) {
		if _, err := p.conn.Exec(ctx, statement); err != nil {
			return fmt.Errorf("%s: %w", statement, err)
		}
	}
	return p.generate(ctx)
}

// catchUp runs the load, untimed, and checks it.
func (p *project) catchUp(ctx context.Context) error {
	if _, err := output(p.penstock(ctx, "run")); err != nil {
		return err
	}
	return p.check(ctx)
}

func (p *project) check(ctx context.Context) error {
	return checkEqual(ctx, p.conn, p.Target, p.selectSQL)
}

// timeLoad times a command that brings the target up to date, and checks it.
func (p *project) timeLoad(ctx context.Context, cmd *exec.Cmd) (timing, error) {
	took, err := p.bench.timeCommand(ctx, cmd)
	if err != nil {
		return took, err
	}
	return took, p.check(ctx)
}

// timeFullLoad times a deploy and a first load. As for the baseline, dropping the old table is not counted.
func (p *project) timeFullLoad(ctx context.Context) (timing, error) {
	if _, err := output(p.penstock(ctx, "remove", "--drop-targets")); err != nil {
		return timing{}, err
	}
	run := p.penstock(ctx, "run")
	// Like its baseline, a load with a routine is timed as a program that is already built.
	if p.hasRoutine {
		run.Path = filepath.Join(p.dir, ".penstock", "load")
	}
	return p.timeLoad(ctx, run)
}

// timeRebuild times the baseline. Dropping its table is not counted.
func (p *project) timeRebuild(ctx context.Context) (timing, error) {
	took, err := p.bench.timeCommand(ctx, p.script(ctx, p.rebuild(p.selectSQL)))
	if err != nil {
		return took, err
	}
	_, err = p.conn.Exec(ctx, "DROP TABLE rebuilt")
	return took, err
}

func (p *project) rebuild(selectSQL string) string {
	return fmt.Sprintf("CREATE TABLE rebuilt AS %s;\nCREATE UNIQUE INDEX ON rebuilt (%s);\nANALYZE rebuilt;", selectSQL, strings.Join(p.Key, ", "))
}
