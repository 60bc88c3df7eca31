package load

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/penstock-sql/penstock/runtime/routine"
	"github.com/penstock-sql/penstock/runtime/session"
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
	fetchRows  = 2000
	fetchBytes = 4 << 20
)

// chunk is rows in PostgreSQL's binary format.
type chunk struct {
	routine.Batch
	fields []pgconn.FieldDescription
	bytes  int
	// The rows are carved from these. Once they have grown to fit, reuse allocates nothing.
	slab   []byte
	values [][]byte
}

var spareChunks = sync.Pool{New: func() any { return new(chunk) }}

// release lets a later chunk overwrite the rows.
func (c *chunk) release() {
	if c.bytes <= 2*fetchBytes {
		*c = chunk{Batch: routine.Batch{Rows: c.Rows[:0]}, slab: c.slab[:0], values: c.values[:0]}
		spareChunks.Put(c)
	}
}

// carve extends a slab by n, in a new one if it must. Earlier pieces stay where they are.
func carve[T any](slab *[]T, n int) []T {
	if cap(*slab)-len(*slab) <= n {
		*slab = make([]T, 0, max(n+1, min(2*cap(*slab), fetchBytes), 1024))
	}
	start := len(*slab)
	*slab = (*slab)[:start+n]
	return (*slab)[start : start+n : start+n]
}

func (c *chunk) add(values [][]byte) (size int) {
	row := carve(&c.values, len(values))
	for i, value := range values {
		if row[i] = nil; value != nil {
			row[i] = carve(&c.slab, len(value))
			size += copy(row[i], value)
		}
	}
	size += 24 * len(row) // a slice's header
	c.Rows, c.bytes = append(c.Rows, row), c.bytes+size
	return size
}

// cutter collects rows, and cuts them into chunks between groups.
type cutter struct {
	limit
	fields []pgconn.FieldDescription
	// ranked is set where a row's last value numbers its group.
	ranked  bool
	rank    []byte
	filling *chunk
	full    []*chunk
}

func (c *cutter) add(values [][]byte) (size int) {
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
		c.filling = spareChunks.Get().(*chunk)
		c.filling.fields = c.fields[:len(values)]
	}
	if starts && c.ranked {
		c.filling.Groups = append(c.filling.Groups, len(c.filling.Rows))
	}
	return c.filling.add(values)
}

// read passes a SELECT's rows to use, a chunk at a time. The connection is free
// while use runs, so that it can write there.
func (s *link) read(ctx context.Context, selection string, l limit, ranked bool, use func(*chunk) error) error {
	fields, err := s.OpenCursor(ctx, "package", selection, session.Binary)
	if err != nil {
		return err
	}
	c := cutter{limit: l, ranked: ranked, fields: fields}
	// The first rows show how many fit in a fetch.
	for asked, done := 10, false; !done; {
		got, size := 0, 1
		if err := s.Fetch(ctx, "package", asked, func(values [][]byte) { got, size = got+1, size+c.add(values) }); err != nil {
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
	return s.Exec(ctx, "CLOSE package")
}

// firstUserType is the least id that differs between databases.
const firstUserType = 16384

// checkTypes refuses rows that are not of the types of a table's first columns.
// COPY would take the bytes of one type for another's.
func (s *link) checkTypes(ctx context.Context, table string, fields []pgconn.FieldDescription) error {
	wanted, err := s.Conn.Conn().PgConn().Prepare(ctx, "", "TABLE "+table, nil)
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
func (s *link) copyInto(ctx context.Context, table string, rows [][][]byte) error {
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
	_, err := s.Conn.Conn().PgConn().CopyFrom(ctx, bytes.NewReader(stream), "COPY "+table+" FROM STDIN (FORMAT binary)")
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
