package cli

import (
	"fmt"
	"os"
	"sync/atomic"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"github.com/penstock-sql/penstock/runtime/cli/plain"
	"github.com/penstock-sql/penstock/runtime/load"
)

// bars draws a bar for each load that has started. The zero value has drawn nothing.
type bars struct {
	screen *mpb.Progress
	byLoad map[string]*bar
}

type bar struct {
	*mpb.Bar
	// step is read by the goroutine that draws.
	step atomic.Pointer[string]
}

func (b *bars) show(report load.Progress) {
	if b.screen == nil {
		b.screen, b.byLoad = mpb.New(mpb.WithOutput(os.Stderr), mpb.WithWidth(40)), map[string]*bar{}
	}
	if report.Notice != "" {
		_, _ = fmt.Fprintln(b.screen, indented(notice(report))) // fails only once cleared
		return
	}
	bar := b.barFor(report.Load)
	switch {
	case report.Finished != nil:
		bar.step.Store(new(string(report.Finished.State)))
		if report.Finished.State == load.Done {
			bar.SetTotal(max(bar.Current(), 1), false)
			bar.SetCurrent(max(bar.Current(), 1))
		}
	case report.Total > 0:
		bar.SetTotal(int64(report.Total), false)
		bar.SetCurrent(int64(report.Done))
		bar.step.Store(new(fmt.Sprintf("%d/%d %s", report.Done, report.Total, plain.Line(report.Step))))
	default:
		bar.step.Store(new(plain.Line(report.Step)))
	}
}

func (b *bars) barFor(name string) *bar {
	if existing, found := b.byLoad[name]; found {
		return existing
	}
	added := &bar{}
	added.step.Store(new(""))
	added.Bar = b.screen.AddBar(0,
		mpb.PrependDecorators(decor.Name(plain.Line(name), decor.WCSyncWidthR)),
		mpb.AppendDecorators(
			decor.Elapsed(decor.ET_STYLE_GO, decor.WCSyncWidth),
			decor.Any(func(decor.Statistics) string { return " " + *added.step.Load() }),
		),
	)
	b.byLoad[name] = added
	return added
}

func (b *bars) clear() {
	for _, bar := range b.byLoad {
		bar.Abort(true)
	}
	if b.screen != nil {
		b.screen.Wait()
	}
}
