// Package retail is an example project: a join and an aggregate over a
// retailer's sales. The demo and the benchmark both run it.
package retail

import "embed"

// Files holds the project's definitions, schema.sql and loads/, and two psql
// scripts: data.sql makes as many sales as the setting retail.rows says, and
// change.sql changes as many as retail.changes says.
//
//go:embed schema.sql data.sql change.sql loads
var Files embed.FS
