package project

import (
	"os"
	"strings"
	"unicode/utf8"

	"github.com/penstock-sql/penstock/generator/diag"
	"github.com/penstock-sql/penstock/runtime/manifest"
)

// The largest files that are read, in bytes.
const (
	maxSettingsSize = 64 << 10
	maxQuerySize    = 1 << 20
	maxSchemaSize   = 64 << 20
)

func (d definition) maxSize() int64 {
	switch d.role {
	case sourceSchema, otherSchema, tableSizes:
		return maxSchemaSize
	case loadQuery:
		return maxQuerySize
	default:
		return maxSettingsSize
	}
}

// Inputs returns the manifest.Hash of each definition in dir, by its path. It
// parses nothing, so every command can afford to ask whether gen/ is stale.
// The error is a diag.List.
func Inputs(dir string) (map[string]string, error) {
	var r reader
	inputs := map[string]string{}
	for _, found := range r.find(dir) {
		if file := r.open(found); file != nil {
			inputs[file.Path] = manifest.Hash(file.Text)
		}
	}
	return inputs, r.faults.Err()
}

// open returns nil for a file that cannot or must not be read.
func (r *reader) open(found definition) *diag.File {
	info, err := os.Stat(found.onDisk)
	switch {
	case err != nil:
		r.refuseUnreadable(found.path, err)
		return nil
	case !info.Mode().IsRegular():
		r.refuse(diag.Start(found.path), "is not a regular file")
		return nil
	case info.Size() > found.maxSize():
		r.refuse(diag.Start(found.path), "the file has %d bytes; the limit is %d KiB", info.Size(), found.maxSize()>>10)
		return nil
	}
	content, err := os.ReadFile(found.onDisk)
	if err != nil {
		r.refuseUnreadable(found.path, err)
		return nil
	}
	return &diag.File{Path: found.path, Text: manifest.Clean(content)}
}

// isText reports whether file is UTF-8 that PostgreSQL can take.
func (r *reader) isText(file *diag.File) bool {
	const hint = "save it as UTF-8"
	if looksLikeUTF16(file.Text) {
		r.refuse(diag.Start(file.Path), "the file is encoded as UTF-16").WithHint(hint)
		return false
	}
	for offset, character := range file.Text {
		switch {
		case character == 0:
			r.refuse(file.At(offset), "the file holds a NUL byte").WithHint("remove it")
			return false
		case character == utf8.RuneError && !strings.HasPrefix(file.Text[offset:], string(utf8.RuneError)):
			r.refuse(file.At(offset), "byte 0x%02X is not valid UTF-8", file.Text[offset]).WithHint(hint)
			return false
		}
	}
	return true
}

// looksLikeUTF16 finds a byte order mark, or ASCII with every other byte zero.
func looksLikeUTF16(text string) bool {
	return strings.HasPrefix(text, "\xFF\xFE") || strings.HasPrefix(text, "\xFE\xFF") ||
		len(text) >= 4 && (text[0]|text[2] == 0 || text[1]|text[3] == 0)
}
