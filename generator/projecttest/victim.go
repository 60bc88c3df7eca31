package projecttest

import (
	"context"
	"encoding/json"
	"errors"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/penstock-sql/penstock/runtime/load"
)

const victimVariable = "PENSTOCK_TEST_VICTIM"

// Victim returns a call of the test binary in which [ServeVictim] gets the task.
func Victim[Task any](t testing.TB, task Task) *exec.Cmd {
	t.Helper()
	encoded, err := json.Marshal(task)
	check(t, err)
	cmd := exec.CommandContext(t.Context(), os.Args[0])
	cmd.Env, cmd.Stderr = append(os.Environ(), victimVariable+"="+string(encoded)), t.Output()
	return cmd
}

// ServeVictim is for TestMain. In a process that [Victim] started, it runs the task
// and exits. doom returns an observer that sends the process SIGKILL at its nth report.
func ServeVictim[Task any](run func(task Task, doom func(nth int64) func(load.Progress)) error) {
	encoded := os.Getenv(victimVariable)
	if encoded == "" {
		return
	}
	var task Task
	var reports atomic.Int64
	err := json.Unmarshal([]byte(encoded), &task)
	if err == nil {
		err = run(task, func(nth int64) func(load.Progress) {
			return func(load.Progress) {
				if reports.Add(1) == nth {
					_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
					select {}
				}
			}
		})
	}
	if err != nil {
		log.Fatal(err)
	}
	os.Exit(0)
}

// WasKilled takes the outcome of a process that either succeeded or got SIGKILL.
func WasKilled(t testing.TB, err error) bool {
	t.Helper()
	if err != nil && err.Error() != "signal: killed" {
		t.Fatal(err)
	}
	return err != nil
}

// Reopen gives such a process a project's gen/ and a pool.
func Reopen(dir, url string) (*load.Project, *pgxpool.Pool, error) {
	gen, unopened := load.Open(os.DirFS(filepath.Join(dir, "gen")))
	pool, unconnected := pgxpool.New(context.Background(), url+"&application_name=victim")
	return gen, pool, errors.Join(unopened, unconnected)
}
