package manifest

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

// Clean removes what editors and checkouts add to a text file: a byte order
// mark and carriage returns before line feeds.
func Clean(content []byte) string {
	return strings.ReplaceAll(strings.TrimPrefix(string(content), "\uFEFF"), "\r\n", "\n")
}

// Hash identifies a Clean text.
func Hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:8])
}
