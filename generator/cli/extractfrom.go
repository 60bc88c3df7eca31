package cli

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/penstock-sql/penstock/generator/project"
	"github.com/penstock-sql/penstock/runtime/cli"
	"github.com/penstock-sql/penstock/runtime/manifest"
)

type extractFromCommand struct {
	Value    string   `arg:"" help:"One of active, active_and_archive and archive."`
	Loads    []string `arg:"" optional:"" name:"load" help:"The loads to set it for."`
	All      bool     `help:"Set it for every load."`
	Archived bool     `help:"Set it for the loads that read a table which has an archive job."`
}

func (extractFromCommand) Help() string {
	return cli.Example("Edits each load's YAML file, or makes one. Comments and all other settings stay as they are.",
		"penstock extract-from active_and_archive --archived",
		"penstock extract-from active open_orders")
}

func (c *extractFromCommand) Run(ctx context.Context, s *cli.Session) error {
	findProject(s)
	value := manifest.Extraction(strings.ReplaceAll(strings.ToLower(c.Value), "-", "_"))
	if !slices.Contains(project.Extractions, value) {
		return cli.Usagef("%q is not one of active, active_and_archive and archive", c.Value)
	}
	if c.All && c.Archived || (c.All || c.Archived) == (len(c.Loads) > 0) {
		return cli.Usagef("choose the loads in one way: by name, by --all or by --archived")
	}
	if err := s.RequireDir(); err != nil {
		return err
	}
	if c.Archived {
		result, err := compile(ctx, s)
		if err != nil {
			return err
		}
		for _, load := range result.Loads {
			if load.ArchivedBy != nil {
				c.Loads = append(c.Loads, load.Name)
			}
		}
	}
	edits, err := project.SetExtraction(s.Dir, func(load string) bool { return c.All || slices.Contains(c.Loads, load) }, value)
	if err != nil {
		return err
	}
	for _, name := range c.Loads {
		if !slices.ContainsFunc(edits, func(edit project.Edit) bool { return edit.Load == name }) {
			return cli.Usagef("there is no load named %q", name)
		}
	}
	s.Report("loads", cli.Listed(edits))
	changed := slices.DeleteFunc(slices.Clone(edits), func(edit project.Edit) bool { return !edit.Changed })
	for _, edit := range changed {
		if err := save(edit); err != nil {
			return err
		}
		s.Printf("%s: extract_from: %s", edit.Path, value)
	}
	if len(changed) == 0 {
		s.Printf("No file needed a change.")
	} else {
		s.Printf("Changed %s. Next: `penstock generate`, then `penstock deploy`.", cli.Count(len(changed), "file"))
	}
	return nil
}

// save replaces a file whole, and leaves a link to it a link.
func save(edit project.Edit) error {
	path, err := filepath.EvalSymlinks(edit.OnDisk)
	if errors.Is(err, fs.ErrNotExist) {
		path = edit.OnDisk
	} else if err != nil {
		return err
	}
	return renameio.WriteFile(path, []byte(edit.Content), 0o666)
}
