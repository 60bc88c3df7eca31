package outbound

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/penstock-sql/penstock/runtime/session"
)

// writeJSONLines writes a line an entry. The query gives versions in the order of
// their entries: the entry's number, whether the version is its old one, and the columns.
func writeJSONLines(ctx context.Context, s *session.Session, sql string, to io.Writer) error {
	fields, err := s.OpenCursor(ctx, "package", sql, session.Text)
	if err != nil {
		return err
	}
	objects, lines := newObjectEncoder(fields[2:]), bufio.NewWriterSize(to, 256<<10)
	var current entry
	err = s.Fetch(ctx, "package", 0, func(values [][]byte) {
		if !bytes.Equal(values[0], current.number) {
			current.flush(lines)
			current.number = append(current.number[:0], values[0]...)
		}
		version := &current.new
		if values[1][0] == 't' {
			version = &current.old
		}
		*version = append(*version, objects.encode(values[2:])...)
	})
	current.flush(lines)
	return errors.Join(err, lines.Flush())
}

// entry holds the JSON of the versions read so far that have one number.
type entry struct{ number, old, new []byte }

func (e *entry) flush(to *bufio.Writer) {
	line := to.AvailableBuffer()
	switch hasOld, hasNew := len(e.old) > 0, len(e.new) > 0; {
	case hasOld && hasNew:
		line = append(append(append(line, `{"op":"update","old":`...), e.old...), `,"new":`...)
	case hasOld:
		line = append(append(line, `{"op":"delete","old":`...), e.old...)
	case hasNew:
		line = append(line, `{"op":"insert","new":`...)
	default:
		return
	}
	_, _ = to.Write(append(append(line, e.new...), "}\n"...)) // Flush reports the first error
	e.old, e.new = e.old[:0], e.new[:0]
}

// objectEncoder gives the same JSON value as row_to_json, which nearly doubles the
// server's cost of a row. Columns are integers, numerics, text, or JSON already.
type objectEncoder struct {
	keys   [][]byte
	types  []uint32
	object bytes.Buffer
	quoter *json.Encoder
}

func newObjectEncoder(fields []pgconn.FieldDescription) *objectEncoder {
	e := &objectEncoder{}
	e.quoter = json.NewEncoder(&e.object)
	e.quoter.SetEscapeHTML(false)
	before := byte('{')
	for _, field := range fields {
		e.object.Reset()
		e.object.WriteByte(before)
		e.quote(field.Name)
		e.object.WriteByte(':')
		e.keys, e.types, before = append(e.keys, bytes.Clone(e.object.Bytes())), append(e.types, field.DataTypeOID), ','
	}
	return e
}

// encode's result lasts until the next call.
func (e *objectEncoder) encode(values [][]byte) []byte {
	e.object.Reset()
	for i, value := range values {
		e.object.Write(e.keys[i])
		switch oid := e.types[i]; {
		case value == nil:
			e.object.WriteString("null")
		case oid == pgtype.TextOID, oid == pgtype.VarcharOID,
			oid == pgtype.NumericOID && value[len(value)-1] > '9': // NaN and the infinities
			e.quote(string(value))
		case oid == pgtype.JSONOID && (bytes.Contains(value, []byte("\n")) || bytes.Contains(value, []byte("\r"))):
			// In JSON a line break can only be white space.
			e.object.Write(bytes.ReplaceAll(bytes.ReplaceAll(value, []byte("\r"), []byte(" ")), []byte("\n"), []byte(" ")))
		default:
			e.object.Write(value)
		}
	}
	e.object.WriteByte('}')
	return e.object.Bytes()
}

func (e *objectEncoder) quote(text string) {
	_ = e.quoter.Encode(text) // a string always encodes, and a buffer takes it
	e.object.Truncate(e.object.Len() - len("\n"))
}
