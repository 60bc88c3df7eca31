package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// timing is what one piece of work cost. A figure that was not taken is 0.
type timing struct {
	wall time.Duration
	// cpu counts the command and the server together.
	cpu time.Duration
	// peakBytes is an upper bound: on Linux a child starts from its parent's figure.
	peakBytes int64
}

// round is one turn of the baseline and one of Penstock.
type round struct{ baseline, penstock timing }

func (r round) ratio() float64 { return r.baseline.wall.Seconds() / r.penstock.wall.Seconds() }

func (r round) String() string {
	return fmt.Sprintf("baseline %.3f s, Penstock %.3f s, ratio %.2f", r.baseline.wall.Seconds(), r.penstock.wall.Seconds(), r.ratio())
}

// inTurns lets each side go first in every other round, since the first to read
// a changed row pays for marking it as committed.
func inTurns(number int, baseline, penstock func() (timing, error)) (r round, err error) {
	for turn := range 2 {
		if (number+turn)%2 == 0 {
			r.penstock, err = penstock()
		} else {
			r.baseline, err = baseline()
		}
		if err != nil {
			break
		}
	}
	return r, err
}

func (b *bench) time(ctx context.Context, work func() error) (timing, error) {
	if _, err := b.admin.Exec(ctx, "CHECKPOINT"); err != nil {
		return timing{}, err
	}
	cpuBefore := familyCPU(b.server.PID())
	start := time.Now()
	err := work()
	wall := time.Since(start)
	return timing{wall: wall, cpu: familyCPU(b.server.PID()) - cpuBefore}, err
}

func (b *bench) timeCommand(ctx context.Context, cmd *exec.Cmd) (timing, error) {
	took, err := b.time(ctx, func() error {
		_, err := output(cmd)
		return err
	})
	if err != nil {
		return took, err
	}
	if took.cpu > 0 {
		took.cpu += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	}
	if usage, ok := cmd.ProcessState.SysUsage().(*syscall.Rusage); ok {
		if took.peakBytes = usage.Maxrss; runtime.GOOS != "darwin" {
			took.peakBytes *= 1024
		}
	}
	return took, nil
}

// familyCPU is the CPU time of a process and its children, living or ended.
// It is 0 where there is no /proc.
func familyCPU(pid int) (total time.Duration) {
	const (
		tick                        = 10 * time.Millisecond
		parent, firstTime, lastTime = 1, 11, 14 // among the fields after the program's name
	)
	head := strconv.Itoa(pid)
	names, _ := filepath.Glob("/proc/[0-9]*/stat") // the pattern is valid
	for _, name := range names {
		content, err := os.ReadFile(name)
		if err != nil {
			continue // the process has ended
		}
		stat := string(content)
		fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
		if len(fields) <= lastTime || fields[parent] != head && !strings.HasPrefix(stat, head+" ") {
			continue
		}
		for _, field := range fields[firstTime : lastTime+1] {
			ticks, _ := strconv.Atoi(field) // the kernel writes numbers here
			total += time.Duration(ticks) * tick
		}
	}
	return total
}
