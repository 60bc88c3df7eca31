package columnar

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"
	"github.com/parquet-go/parquet-go"
)

// Format is one of COPY's.
type Format string

// The formats. Text is slower, and lets PostgreSQL convert a value to another type.
const (
	Binary Format = "binary"
	Text   Format = "text"
)

// Wanted is a column to read.
type Wanted struct {
	ID int
	// Fill is its value in a file that lacks it; nil is NULL, and any other needs Text.
	Fill *string
}

// reading is a column of a row group, or else a fill.
type reading struct {
	codec
	fill       *string
	exceptions map[int64][]byte
	chunk      parquet.ColumnChunkValueReader
	buffer     [512]parquet.Value
	next, end  int
}

func open(file io.ReaderAt, size int64) (*parquet.File, *Footer, error) {
	opened, err := parquet.OpenFile(file, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, nil, err
	}
	var described Footer
	encoded, _ := opened.Lookup(footerKey)
	if err := json.Unmarshal([]byte(encoded), &described); err != nil || len(described.Columns) != len(opened.Schema().Fields()) {
		return nil, nil, errors.New("it was not written by Penstock")
	} else if described.Version > Version {
		return nil, nil, errors.New("it was written by a newer Penstock")
	}
	return opened, &described, nil
}

// Describe returns what a file says of itself.
func Describe(file io.ReaderAt, size int64) (footer Footer, rows int64, err error) {
	opened, described, err := open(file, size)
	if err != nil {
		return footer, 0, err
	}
	return *described, opened.NumRows(), nil
}

// Read writes a file's rows as COPY takes them, without Header and Trailer. It decodes no other columns.
func Read(to io.Writer, file io.ReaderAt, size int64, wanted []Wanted, format Format) error {
	opened, described, err := open(file, size)
	if err != nil {
		return err
	}
	r := reader{to: to, format: format, types: pgtype.NewMap(), columns: make([]reading, len(wanted))}
	for _, group := range opened.RowGroups() {
		for i, column := range wanted {
			c := &r.columns[i]
			*c = reading{fill: column.Fill, exceptions: described.Exceptions[column.ID]}
			if at := slices.IndexFunc(described.Columns, func(stored Column) bool { return stored.ID == column.ID }); at >= 0 {
				if c.codec, err = codecOf(described.Columns[at].Stored); err != nil {
					return err
				}
				c.chunk = parquet.NewColumnChunkValueReader(group.ColumnChunks()[at])
			}
		}
		if err := r.rows(group.NumRows()); err != nil {
			return err
		}
	}
	return r.flush()
}

type reader struct {
	to      io.Writer
	format  Format
	types   *pgtype.Map
	columns []reading
	row     int64
	out     []byte
}

func (r *reader) flush() error {
	_, err := r.to.Write(r.out)
	r.out = r.out[:0]
	return err
}

func (r *reader) rows(count int64) (err error) {
	defer func() {
		for i := range r.columns {
			if chunk := r.columns[i].chunk; chunk != nil {
				err = errors.Join(err, chunk.Close())
			}
		}
	}()
	for end := r.row + count; r.row < end && err == nil; r.row++ {
		if r.format == Binary {
			err = r.binaryRow()
		} else {
			err = r.textRow()
		}
		if err == nil && len(r.out) >= 60<<10 {
			err = r.flush()
		}
	}
	return err
}

// field appends a column's next value, and reports whether it has one.
func (c *reading) field(to []byte, row int64) (_ []byte, present bool, err error) {
	if c.chunk == nil {
		return to, false, nil
	}
	if c.next == c.end {
		c.next = 0
		if c.end, err = c.chunk.ReadValues(c.buffer[:]); err != nil {
			return to, false, fmt.Errorf("at row %d: %w", row+1, err)
		}
	}
	c.next++
	if value := &c.buffer[c.next-1]; !value.IsNull() {
		return c.unpack(to, *value), true, nil
	}
	exception, present := c.exceptions[row]
	return append(to, exception...), present, nil
}

func (r *reader) binaryRow() error {
	out := wire.AppendUint16(r.out, uint16(len(r.columns)))
	for i := range r.columns {
		start := len(out) + 4
		with, present, err := r.columns[i].field(append(out, 0xff, 0xff, 0xff, 0xff), r.row)
		if out = with; err != nil {
			return err
		} else if present {
			wire.PutUint32(out[start-4:], uint32(len(out)-start))
		}
	}
	r.out = out
	return nil
}

var escapes = strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`, "\r", `\r`)

func (r *reader) textRow() error {
	fields := make([]string, len(r.columns))
	for i := range r.columns {
		c := &r.columns[i]
		field, present, err := c.field([]byte{}, r.row)
		if present {
			field, err = c.spell(r.types, field)
		} else if present = c.chunk == nil && c.fill != nil; present {
			field = []byte(*c.fill)
		}
		if fields[i] = `\N`; err != nil {
			return err
		} else if present {
			fields[i] = escapes.Replace(string(field))
		}
	}
	r.out = append(append(r.out, strings.Join(fields, "\t")...), '\n')
	return nil
}
