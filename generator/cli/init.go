package cli

import (
	"github.com/penstock-sql/penstock/generator/project"
	"github.com/penstock-sql/penstock/runtime/cli"
)

type initCommand struct{}

func (initCommand) Help() string {
	return cli.Example("Writes penstock.yaml and a first load, where the folder has none. Nothing is overwritten.",
		"penstock -C warehouse init")
}

func (initCommand) Run(s *cli.Session) error {
	written, err := project.Init(s.Dir)
	s.Report("files", written)
	for _, path := range written {
		s.Printf("wrote %s", path)
	}
	if err == nil && len(written) == 0 {
		s.Printf("The project is already set up.")
	} else if err == nil {
		s.Printf("Next: `penstock generate`, then `penstock run --local`.")
	}
	return err
}
