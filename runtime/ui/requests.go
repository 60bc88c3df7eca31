package ui

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"

	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/monitor"
)

// A page lists at most this many of each.
const (
	listedRequests     = 100
	listedPackages     = 500
	listedTransactions = 100
)

// requestLog holds the newest requests of one database.
type requestLog struct {
	Requests []load.Request
	Plot     *plot
	// More says that there are older ones.
	More bool
	// connection is set for a migration, which logs in the database that it writes to.
	connection string
}

// Link returns the page of one of the requests.
func (l *requestLog) Link(id int64) string { return requestLink(l.connection, id) }

func requestLink(connection string, id int64) string {
	if connection == "" {
		return fmt.Sprintf("/requests/%d", id)
	}
	return fmt.Sprintf("/requests/%d?on=%s", id, url.QueryEscape(connection))
}

func (v *visit) requests() (*requestLog, error) {
	v.Title, v.Section = "Requests", "requests"
	return v.requestLog("")
}

func (v *visit) requestLog(connection string, names ...string) (*requestLog, error) {
	pool, err := v.database(connection)
	if err != nil {
		return nil, err
	}
	requests, err := monitor.Requests(v.ctx, pool, monitor.Filter{Loads: names, Limit: listedRequests + 1})
	if err != nil {
		return nil, err
	}
	log := &requestLog{Requests: requests[:min(len(requests), listedRequests)], More: len(requests) > listedRequests, connection: connection}
	log.Plot = plotDurations(log)
	return log, nil
}

type requestPage struct {
	load.Request
	Timeline *timeline
	Listed   []load.Package
}

func (v *visit) request() (*requestPage, error) {
	asked, connection := v.asked.PathValue("id"), v.asked.URL.Query().Get("on")
	v.Title, v.Section = "Request "+asked, "requests"
	missing := notFound(fmt.Sprintf("The log has no request %s.", asked))
	id, err := strconv.ParseInt(asked, 10, 64)
	if err != nil || connection != "" && !slices.ContainsFunc(v.project.Manifest.Jobs, func(j manifest.Job) bool { return j.To == connection }) {
		return nil, missing
	}
	pool, err := v.database(connection)
	if err != nil {
		return nil, err
	}
	found, err := monitor.Requests(v.ctx, pool, monitor.Filter{ID: id, Limit: 1, Transactions: listedTransactions})
	if err != nil {
		return nil, err
	} else if len(found) == 0 || found[0].ID != id {
		return nil, missing
	}
	request := &found[0]
	return &requestPage{Request: *request, Timeline: drawTimeline(request, v.Now), Listed: request.Packages[:min(len(request.Packages), listedPackages)]}, nil
}
