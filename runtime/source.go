// Package source holds the runtime's own source, from which a project's load
// program is built. A program is thereby always of its generator's version.
package source

import "embed"

// Files is this folder, tests included.
//
//go:embed */*
var Files embed.FS
