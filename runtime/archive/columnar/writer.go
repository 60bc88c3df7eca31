package columnar

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"hash/maphash"
	"io"
	"regexp"
	"slices"

	"github.com/jackc/pgx/v5/pgtype"
	"github.com/parquet-go/parquet-go"
)

// Version is that of the files and of a folder's catalog.
const Version = 1

const (
	footerKey = "penstock"
	// Rows wait in a batch of about so many bytes, and in memory until a row group has its bytes.
	batchBytes, groupBytes = 256 << 10, 32 << 20
	// A longer text is not worth keeping as the end of a range.
	longestBound = 64
)

// Header and Trailer enclose the rows of binary COPY data.
var (
	Header  = []byte("PGCOPY\n\xff\r\n\x00\x00\x00\x00\x00\x00\x00\x00\x00")
	Trailer = []byte{0xff, 0xff}
)

var isText = regexp.MustCompile(`^(text|character varying(\(\d+\))?)$`)

// Footer is what a file says of itself.
type Footer struct {
	Version int      `json:"version"`
	Columns []Column `json:"columns"`
	// Replaces names the file of which a restore left these rows.
	Replaces string `json:"replaces,omitempty"`
	// Exceptions holds, by column and then by row, the fields that Parquet's type cannot hold and shows as NULL.
	Exceptions map[int]map[int64][]byte `json:"exceptions,omitempty"`
}

// Writer writes one file.
type Writer struct {
	// Rows counts those so far.
	Rows    int64
	footer  Footer
	file    *parquet.GenericWriter[any]
	columns []writing
	// batch holds the bytes that the columns' values point into.
	batch   []byte
	grouped int
	sum     maphash.Hash
}

type writing struct {
	codec
	values          []parquet.Value
	least, greatest parquet.Value
}

// inOrder is a group that keeps its columns' order, which parquet.Group does not.
type inOrder struct {
	parquet.Group
	names []string
}

func (g inOrder) Fields() []parquet.Field {
	fields := g.Group.Fields()
	slices.SortFunc(fields, func(a, b parquet.Field) int { return slices.Index(g.names, a.Name()) - slices.Index(g.names, b.Name()) })
	return fields
}

// NewWriter takes rows of those columns.
func NewWriter(to io.Writer, columns []Column, replaces string) (*Writer, error) {
	w := &Writer{footer: Footer{Version, slices.Clone(columns), replaces, map[int]map[int64][]byte{}}}
	schema := inOrder{Group: parquet.Group{}}
	for _, column := range columns {
		c, err := codecOf(column.Stored)
		if err != nil {
			return nil, err
		}
		if column.Stored == "text" && !isText.MatchString(column.Type) {
			c.order = unordered
		}
		w.columns, schema.names = append(w.columns, writing{codec: c}), append(schema.names, column.Name)
		schema.Group[column.Name] = parquet.FieldID(parquet.Optional(c.node), column.ID)
	}
	w.file = parquet.NewGenericWriter[any](to, parquet.NewSchema("row", schema), parquet.Compression(&parquet.Zstd),
		parquet.DataPageStatistics(false), parquet.PageBufferSize(min(256<<10, (8<<20)/len(columns))))
	return w, nil
}

// Write takes one message of a COPY, which is a row. Several COPYs may follow each other.
func (w *Writer) Write(message []byte) (int, error) {
	row := bytes.TrimPrefix(message, Header)
	if bytes.Equal(row, Trailer) {
		return len(message), nil
	}
	if len(row) < 2 || int(wire.Uint16(row)) != len(w.columns) {
		return 0, errors.New("the server sent something other than a row")
	}
	if len(w.batch)+len(row) > cap(w.batch) {
		if err := w.flush(); err != nil {
			return 0, err
		}
		w.batch = slices.Grow(w.batch[:0], max(batchBytes, len(row)))
	}
	w.batch = append(w.batch, row...)
	rest := w.batch[len(w.batch)-len(row)+2:]
	for i := range w.columns {
		c, value, level := &w.columns[i], parquet.NullValue(), 0
		length := int(int32(wire.Uint32(rest)))
		if rest = rest[4:]; length < 0 {
			w.footer.Columns[i].Nulls++
		} else if packed, fits := c.pack(rest[:length:length]); fits {
			value, level = packed, 1
		} else {
			w.except(i, rest[:length])
		}
		rest, c.values = rest[max(length, 0):], append(c.values, value.Level(0, level, i))
	}
	w.Rows++
	return len(message), nil
}

func (w *Writer) except(column int, field []byte) {
	id := w.footer.Columns[column].ID
	if w.footer.Exceptions[id] == nil {
		w.footer.Exceptions[id] = map[int64][]byte{}
	}
	w.footer.Exceptions[id][w.Rows], w.columns[column].order = bytes.Clone(field), unordered
}

func (w *Writer) flush() error {
	_, _ = w.sum.Write(w.batch) // it never fails
	for i, to := range w.file.ColumnWriters() {
		c := &w.columns[i]
		if _, err := to.WriteRowValues(c.values); err != nil {
			return err
		}
		c.widenRange()
		c.values = c.values[:0]
	}
	w.grouped += len(w.batch)
	if w.batch = w.batch[:0]; w.grouped < groupBytes {
		return nil
	}
	w.grouped = 0
	return w.file.Flush()
}

func (c *writing) widenRange() {
	if c.order == unordered {
		return
	}
	compare := func(a, b *parquet.Value) int {
		if c.order == byNumber {
			return cmp.Compare(a.Int64(), b.Int64())
		}
		return bytes.Compare(a.ByteArray(), b.ByteArray())
	}
	for i := range c.values {
		switch value := &c.values[i]; {
		case value.IsNull():
		case c.least.IsNull():
			c.least, c.greatest = *value, *value
		case compare(value, &c.greatest) > 0:
			c.greatest = *value
		case compare(value, &c.least) < 0:
			c.least = *value
		}
	}
	c.least, c.greatest = c.least.Clone(), c.greatest.Clone()
}

// Size estimates the file's bytes so far.
func (w *Writer) Size() (int64, error) {
	err := w.flush()
	return w.file.Size(), err
}

// Close completes the file, and returns its columns with their ranges.
func (w *Writer) Close() ([]Column, error) {
	if err := w.flush(); err != nil {
		return nil, err
	}
	types := pgtype.NewMap()
	for i, c := range w.columns {
		if c.order == unordered || c.least.IsNull() {
			continue
		}
		least, unspelled := c.spell(types, c.unpack(nil, c.least))
		greatest, err := c.spell(types, c.unpack(nil, c.greatest))
		if err := errors.Join(unspelled, err); err != nil {
			return nil, err
		}
		if max(len(least), len(greatest)) <= longestBound {
			w.footer.Columns[i].Least, w.footer.Columns[i].Greatest = new(string(least)), new(string(greatest))
		}
	}
	encoded, err := json.Marshal(w.footer)
	w.file.SetKeyValueMetadata(footerKey, string(encoded))
	return w.footer.Columns, errors.Join(err, w.file.Close())
}

// Verify decodes the closed file, and requires exactly the bytes that were written.
func (w *Writer) Verify(file io.ReaderAt, size int64) error {
	var sum maphash.Hash
	sum.SetSeed(w.sum.Seed())
	wanted := make([]Wanted, len(w.columns))
	for i, column := range w.footer.Columns {
		wanted[i].ID = column.ID
	}
	if err := Read(&sum, file, size, wanted, Binary); err != nil {
		return err
	}
	if sum.Sum64() != w.sum.Sum64() {
		return errors.New("its rows differ from those that were written")
	}
	return nil
}
