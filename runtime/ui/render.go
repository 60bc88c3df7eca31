package ui

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"time"

	"github.com/penstock-sql/penstock/runtime/load"
)

// pageTimeout ends a page that waits for a lock or a dead server.
const pageTimeout = 20 * time.Second

//go:embed pages
var pages embed.FS

type site struct {
	*Installation
	templates *template.Template
}

// visit is one view of one page. Its exported fields fill the frame around it.
type visit struct {
	*site
	ctx     context.Context
	asked   *http.Request
	project *load.Project
	// unreachable holds the connections that have failed, so that a page waits for each only once.
	unreachable []string

	Title, Section string
	Database       string
	Now            time.Time
	// Live pages reload themselves.
	Live     bool
	Warnings []string
}

// notFound is the error of a page that names something unknown.
type notFound string

func (n notFound) Error() string { return string(n) }

func parseTemplates(mask func(string) string) *template.Template {
	return template.Must(template.New("").Funcs(formats).Funcs(template.FuncMap{"mask": mask}).ParseFS(pages, "pages/*.html"))
}

// page serves what build returns through the named template, whole or not at all.
func page[Content any](s *site, name string, build func(*visit) (Content, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), pageTimeout)
		defer cancel()
		v := &visit{site: s, ctx: ctx, asked: r, Database: s.Pool.Config().ConnConfig.Database, Now: time.Now(), Live: r.URL.Query().Has("live")}
		v.openProject()
		content, err := build(v)
		if err == nil {
			write(w, v, http.StatusOK, name, content)
			return
		}
		status := http.StatusServiceUnavailable
		v.Title = "This page cannot be read"
		if _, unknown := errors.AsType[notFound](err); unknown {
			status, v.Title = http.StatusNotFound, "Not found"
		}
		write(w, v, status, "problem", err.Error())
	}
}

func write[Content any](w http.ResponseWriter, v *visit, status int, name string, content Content) {
	var html bytes.Buffer
	err := errors.Join(
		v.templates.ExecuteTemplate(&html, "top", v),
		v.templates.ExecuteTemplate(&html, name, content),
		v.templates.ExecuteTemplate(&html, "bottom", v))
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = html.WriteTo(w) // the browser may have left
}

// openProject only warns of a bad gen/: editing a definition must not blind the monitor.
func (v *visit) openProject() {
	v.project = &load.Project{}
	if _, err := fs.Stat(v.Gen, "."); errors.Is(err, fs.ErrNotExist) {
		return
	}
	project, err := load.Open(v.Gen)
	if err == nil {
		v.project, err = project, v.CheckFresh(project)
	}
	if err != nil {
		v.warnf("%v", err)
	}
}

func (v *visit) warnf(format string, args ...any) {
	v.Warnings = append(v.Warnings, fmt.Sprintf(format, args...))
}

// ToggleLive returns the link that starts or stops the reloading.
func (v *visit) ToggleLive() string {
	query := v.asked.URL.Query()
	if query.Del("live"); !v.Live {
		query.Set("live", "1")
	}
	return "?" + query.Encode()
}
