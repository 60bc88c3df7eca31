package adapt

import (
	"bytes"
	"database/sql"
	"errors"

	"github.com/penstock-sql/penstock/runtime/routine/codec"
)

// Access says what a routine may do with a column.
type Access uint8

const (
	// Read fills the field with the column's value.
	Read Access = 1 << iota
	// Written passes on the field's value.
	Written
)

// Field ties a column to a field of Row.
type Field[Row any] struct {
	column string
	access Access
	decode func(m *codec.Memory, src []byte, row *Row) error
	// encode returns nil for NULL, and otherwise bytes that the encoder's next use
	// overwrites. changed compares them with the value that was decoded.
	encode func(e *encoder, row *Row, before []byte) (value []byte, changed bool, err error)
}

var errNull = errors.New("it is NULL, which gen/ holds to be impossible; run `penstock generate`")

// NotNull describes a column that cannot be NULL.
func NotNull[Row, T any](column string, access Access, c codec.Codec[T], of func(*Row) *T) Field[Row] {
	return Field[Row]{
		column: column, access: access,
		decode: func(m *codec.Memory, src []byte, row *Row) error {
			if src == nil {
				return errNull
			}
			return c.Decode(m, src, of(row))
		},
		encode: func(e *encoder, row *Row, before []byte) ([]byte, bool, error) { return encode(e, &c, of(row), before) },
	}
}

// Nullable describes a column that can be NULL.
func Nullable[Row, T any](column string, access Access, c codec.Codec[T], of func(*Row) *sql.Null[T]) Field[Row] {
	return Field[Row]{
		column: column, access: access,
		decode: func(m *codec.Memory, src []byte, row *Row) error {
			if src == nil {
				return nil
			}
			field := of(row)
			field.Valid = true
			return c.Decode(m, src, &field.V)
		},
		encode: func(e *encoder, row *Row, before []byte) ([]byte, bool, error) {
			if field := of(row); field.Valid {
				return encode(e, &c, &field.V, before)
			}
			return nil, before != nil, nil
		},
	}
}

// encoder is the working memory of one package.
type encoder struct {
	memory codec.Memory
	// scratch is never nil, so that an empty value does not read as NULL.
	scratch []byte
}

func newEncoder() *encoder { return &encoder{scratch: []byte{}} }

// keep copies a value out of scratch.
func (e *encoder) keep(value []byte) []byte {
	if value == nil {
		return nil
	}
	return e.memory.Bytes(value)
}

func encode[T any](e *encoder, c *codec.Codec[T], value *T, before []byte) (encoded []byte, changed bool, err error) {
	if encoded, err = c.Encode(e.scratch[:0], value); err != nil {
		return nil, true, err
	}
	if cap(encoded) > cap(e.scratch) {
		e.scratch = encoded
	}
	if before != nil && (bytes.Equal(encoded, before) || c.Respells && bytes.Equal(encoded, respell(e, c, before))) {
		return encoded, false, nil
	}
	if c.Check != nil {
		err = c.Check(encoded)
	}
	return encoded, true, err
}

// respell returns the codec's own bytes for a value of the server's, or nil.
func respell[T any](e *encoder, c *codec.Codec[T], src []byte) []byte {
	var value T
	if c.Decode(&e.memory, src, &value) != nil {
		return nil
	}
	encoded, _ := c.Encode(make([]byte, 0, len(src)), &value) // what was decoded can be encoded
	return encoded
}
