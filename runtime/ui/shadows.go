package ui

import (
	"errors"

	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/monitor"
)

const listedChanges = 200

// shadow is the beginning of a shadow table, or of what Consumer has yet to read of it.
type shadow struct {
	Source   *monitor.Source
	Consumer string
	Log      *monitor.ChangeLog
}

func (v *visit) shadows() ([]monitor.Source, error) {
	v.Title, v.Section = "Shadow tables", "shadows"
	return monitor.Sources(v.ctx, v.Pool)
}

func (v *visit) shadow() (_ *shadow, err error) {
	name := v.asked.PathValue("source")
	v.Title, v.Section = "Changes of "+name, "shadows"
	s := &shadow{Consumer: v.asked.URL.Query().Get("load")}
	if s.Source, err = monitor.FindSource(v.ctx, v.Pool, name); err == nil {
		s.Log, err = monitor.Changes(v.ctx, v.Pool, s.Source, s.Consumer, listedChanges)
	}
	if unknown, found := errors.AsType[*load.UsageError](err); found {
		return nil, notFound(unknown.Message)
	}
	return s, err
}
