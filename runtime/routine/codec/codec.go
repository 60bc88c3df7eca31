// Package codec converts between PostgreSQL's binary format and the Go types of
// generated rows, with no loss, no reflection and few allocations.
package codec

import (
	"fmt"
	"strings"
)

// Codec converts the values of one type, NULL aside.
type Codec[T any] struct {
	// Decode sets a zero value. The result shares no memory with src.
	Decode func(m *Memory, src []byte, value *T) error
	// Encode appends a value to buf.
	Encode func(buf []byte, value *T) ([]byte, error)
	// Check, unless nil, refuses an encoding that the server would. It is apart
	// from Encode so that unchanged values do not pay for it.
	Check func(encoded []byte) error
	// Respells is set where Encode may give other bytes than the server did for the same value.
	Respells bool
}

// blockSize bounds the memory that one small value keeps alive.
const blockSize = 16 << 10

// Memory holds many small values in one allocation. It never reuses any, so
// they may be kept.
type Memory struct {
	text  strings.Builder
	bytes []byte
}

// Text copies src.
func (m *Memory) Text(src []byte) string {
	if len(src) > m.text.Cap()-m.text.Len() {
		m.text.Reset()
		m.text.Grow(max(blockSize, len(src)))
	}
	start := m.text.Len()
	m.text.Write(src)
	return m.text.String()[start:]
}

// Bytes copies src. The copy is never nil, and has no room to grow into its neighbour.
func (m *Memory) Bytes(src []byte) []byte {
	if len(src) >= cap(m.bytes)-len(m.bytes) {
		m.bytes = make([]byte, 0, max(blockSize, len(src)))
	}
	start := len(m.bytes)
	m.bytes = append(m.bytes, src...)
	return m.bytes[start:len(m.bytes):len(m.bytes)]
}

func malformed(src []byte) error {
	return fmt.Errorf("a value of %d bytes does not fit the type that gen/ has for it; run `penstock generate`", len(src))
}

// fixed makes the codec of a type whose values all have one size.
func fixed[T any](size int, decode func([]byte) T, encode func([]byte, *T) ([]byte, error)) Codec[T] {
	return Codec[T]{
		Decode: func(_ *Memory, src []byte, value *T) error {
			if len(src) != size {
				return malformed(src)
			}
			*value = decode(src)
			return nil
		},
		Encode: encode,
	}
}
