package main

import "strings"

// score is the Go that both the routine and its baseline run on a note.
func score(note string) (shouted string, digits int32) {
	for _, character := range note {
		if '0' <= character && character <= '9' {
			digits++
		}
	}
	return strings.ToUpper(note), digits
}
