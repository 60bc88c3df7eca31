package load

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"strconv"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/penstock-sql/penstock/runtime/routine"
)

// limit ends a chunk once it has so many groups, rows or bytes. A row that is in
// no semantic group counts as one.
type limit struct{ groups, rows, bytes int }

var (
	// defaultLimit bounds memory, whatever the size of a table or of its rows.
	defaultLimit = limit{groups: math.MaxInt, rows: 10_000, bytes: fetchBytes}
	noLimit      = limit{math.MaxInt, math.MaxInt, math.MaxInt}
)

const (
	// A fetch is held whole, and its rows may be far larger than those before.
	fetchRows  = 1000
	fetchBytes = 4 << 20
	slabBytes  = 256 << 10
	slabValues = 16 << 10
)

// chunk is rows in PostgreSQL's binary format.
type chunk struct {
	routine.Batch
	fields []pgconn.FieldDescription
	bytes  int
}

// cutter collects rows, and cuts them into chunks between groups.
type cutter struct {
	limit
	// ranked is set where a row's last value numbers its group.
	ranked  bool
	rank    []byte
	filling *chunk
	full    []*chunk
	// Rows are carved from slabs, to spare the allocator.
	slab   []byte
	values [][]byte
}

func (c *cutter) add(fields []pgconn.FieldDescription, values [][]byte) (size int) {
	starts := true
	if c.ranked {
		rank := values[len(values)-1]
		starts, values = !bytes.Equal(rank, c.rank), values[:len(values)-1]
		c.rank = append(c.rank[:0], rank...)
	}
	if f := c.filling; f != nil && starts {
		groups := len(f.Rows)
		if c.ranked {
			groups = len(f.Groups)
		}
		if groups >= c.groups || len(f.Rows) >= c.rows || f.bytes >= c.bytes {
			c.full, c.filling = append(c.full, f), nil
		}
	}
	if c.filling == nil {
		c.filling = &chunk{fields: append([]pgconn.FieldDescription(nil), fields[:len(values)]...)}
	}
	if starts && c.ranked {
		c.filling.Groups = append(c.filling.Groups, len(c.filling.Rows))
	}
	if len(c.values) < len(values) {
		c.values = make([][]byte, slabValues)
	}
	row := c.values[:len(values):len(values)]
	for i, value := range values {
		if value == nil {
			continue
		}
		if len(c.slab) <= len(value) {
			c.slab = make([]byte, max(slabBytes, len(value)))
		}
		row[i], c.slab = c.slab[:len(value):len(value)], c.slab[copy(c.slab, value):]
		size += len(value)
	}
	size += 24 * len(row) // a slice's header
	c.values, c.filling.Rows, c.filling.bytes = c.values[len(row):], append(c.filling.Rows, row), c.filling.bytes+size
	return size
}

// read passes a SELECT's rows to use, a chunk at a time. The connection is free
// while use runs, so that it can write there.
func (s *session) read(ctx context.Context, selection string, l limit, ranked bool, use func(*chunk) error) error {
	if err := s.exec(ctx, "SET LOCAL cursor_tuple_fraction = 1"); err != nil {
		return err
	}
	if err := s.query(ctx, "DECLARE package NO SCROLL CURSOR FOR\n"+selection); err != nil {
		return err
	}
	c := cutter{limit: l, ranked: ranked}
	// The first rows show how many fit in a fetch.
	for asked, done := 10, false; !done; {
		result := s.conn.Conn().PgConn().ExecParams(ctx, "FETCH "+strconv.Itoa(asked)+" FROM package", nil, nil, nil, []int16{pgtype.BinaryFormatCode})
		got, size := 0, 1
		for ; result.NextRow(); got++ {
			size += c.add(result.FieldDescriptions(), result.Values())
		}
		if _, err := result.Close(); err != nil {
			return err
		}
		if done = got < asked; done && c.filling != nil {
			c.full = append(c.full, c.filling)
		}
		for _, rows := range c.full {
			if err := use(rows); err != nil {
				return err
			}
		}
		c.full, asked = nil, max(1, min(fetchRows, 10*asked, got*fetchBytes/size))
	}
	return s.exec(ctx, "CLOSE package")
}

// firstUserType is the least id that differs between databases.
const firstUserType = 16384

// checkTypes refuses rows that are not of the types of a table's first columns.
// COPY would take the bytes of one type for another's.
func (s *session) checkTypes(ctx context.Context, table string, fields []pgconn.FieldDescription) error {
	wanted, err := s.conn.Conn().PgConn().Prepare(ctx, "", "TABLE "+table, nil)
	if err != nil {
		return err
	}
	for i, field := range fields {
		if i >= len(wanted.Fields) || min(field.DataTypeOID, firstUserType) != min(wanted.Fields[i].DataTypeOID, firstUserType) {
			return fmt.Errorf("column %s is not of the type that it was generated with; run `penstock generate`, then `penstock deploy`", field.Name)
		}
	}
	return nil
}

// copyInto writes rows whose values are in the binary format of the table's columns.
func (s *session) copyInto(ctx context.Context, table string, rows [][][]byte) error {
	if len(rows) == 0 {
		return nil
	}
	stream := append(s.buffer[:0], "PGCOPY\n\xff\r\n\x00\x00\x00\x00\x00\x00\x00\x00\x00"...)
	for _, row := range rows {
		stream = binary.BigEndian.AppendUint16(stream, uint16(len(row))) //nolint:gosec // A table has at most 1,600 columns.
		for _, value := range row {
			stream = appendValue(stream, value)
		}
	}
	s.buffer = stream
	_, err := s.conn.Conn().PgConn().CopyFrom(ctx, bytes.NewReader(stream), "COPY "+table+" FROM STDIN (FORMAT binary)")
	return err
}

// appendValue adds a value after its length, which is -1 for NULL.
func appendValue(stream, value []byte) []byte {
	length := uint32(len(value)) //nolint:gosec // The server refuses a value past 1 GB.
	if value == nil {
		length = math.MaxUint32
	}
	return append(binary.BigEndian.AppendUint32(stream, length), value...)
}
