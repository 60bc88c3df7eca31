package manifest

import (
	"fmt"
	"os"
	"regexp"
)

// Variable matches a reference to the environment, which keeps a secret out of files.
var Variable = regexp.MustCompile(`\$\{(\w+)\}`)

// Expand fills in each ${VARIABLE}, none of which may be empty.
func Expand(text string) (expanded string, err error) {
	expanded = Variable.ReplaceAllStringFunc(text, func(reference string) string {
		name := Variable.FindStringSubmatch(reference)[1]
		if os.Getenv(name) == "" {
			err = fmt.Errorf("the variable %s is not set", name)
		}
		return os.Getenv(name)
	})
	return expanded, err
}
