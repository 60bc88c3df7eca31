// Package columnar turns PostgreSQL's binary COPY data into Parquet, and back.
// What comes back is identical, byte for byte.
package columnar

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/jackc/pgx/v5/pgtype"
	"github.com/parquet-go/parquet-go"
)

// Column is a column of a file.
type Column struct {
	// ID stays with a column when it is renamed.
	ID   int    `json:"id"`
	Name string `json:"name"`
	Type string `json:"type"`
	// Stored is the type that its values travel as: a key of codecs, or numeric(p,s).
	Stored string `json:"stored"`
	Nulls  int64  `json:"nulls"`
	// Least and Greatest are absent where the range is unknown. Text is ordered by its bytes.
	Least    *string `json:"least,omitempty"`
	Greatest *string `json:"greatest,omitempty"`
}

// order says how the values of a codec compare.
type order int

const (
	unordered order = iota
	byNumber
	byBytes
)

// codec converts the values of one stored type.
type codec struct {
	node  parquet.Node
	order order
	// pack may keep field. It fails for a value that Parquet's type cannot hold.
	pack func(field []byte) (parquet.Value, bool)
	// unpack appends the field again.
	unpack func(to []byte, value parquet.Value) []byte
	// spell gives a field's text.
	spell func(types *pgtype.Map, field []byte) ([]byte, error)
}

// PostgreSQL counts from 2000, and Parquet from 1970.
const (
	epochDays   = 10957
	epochMicros = epochDays * 86400 * 1_000_000
)

var wire = binary.BigEndian

var codecs = map[string]codec{
	"boolean": {
		parquet.Leaf(parquet.BooleanType), unordered,
		func(field []byte) (parquet.Value, bool) { return parquet.BooleanValue(field[0] != 0), true },
		func(to []byte, v parquet.Value) []byte { return append(to, v.Byte()) }, spelled[bool](pgtype.BoolOID),
	},
	"smallint": {
		packed(parquet.Int(16)), byNumber,
		func(field []byte) (parquet.Value, bool) {
			return parquet.Int32Value(int32(int16(wire.Uint16(field)))), true
		},
		func(to []byte, v parquet.Value) []byte { return wire.AppendUint16(to, uint16(v.Int32())) }, spelled[int16](pgtype.Int2OID),
	},
	"integer": {
		packed(parquet.Int(32)), byNumber,
		func(field []byte) (parquet.Value, bool) { return parquet.Int32Value(int32(wire.Uint32(field))), true },
		func(to []byte, v parquet.Value) []byte { return wire.AppendUint32(to, v.Uint32()) }, spelled[int32](pgtype.Int4OID),
	},
	"bigint": {packed(parquet.Int(64)), byNumber, packInt64, unpackInt64, spelled[int64](pgtype.Int8OID)},
	"real": {
		parquet.Leaf(parquet.FloatType), unordered,
		func(field []byte) (parquet.Value, bool) {
			return parquet.FloatValue(math.Float32frombits(wire.Uint32(field))), true
		},
		func(to []byte, v parquet.Value) []byte { return wire.AppendUint32(to, math.Float32bits(v.Float())) }, spelled[float32](pgtype.Float4OID),
	},
	"double precision": {
		parquet.Leaf(parquet.DoubleType), unordered,
		func(field []byte) (parquet.Value, bool) {
			return parquet.DoubleValue(math.Float64frombits(wire.Uint64(field))), true
		},
		func(to []byte, v parquet.Value) []byte { return wire.AppendUint64(to, math.Float64bits(v.Double())) }, spelled[float64](pgtype.Float8OID),
	},
	"date": {
		packed(parquet.Date()), byNumber,
		func(field []byte) (parquet.Value, bool) {
			days, fits := toUnix(int32(wire.Uint32(field)), epochDays, math.MaxInt32)
			return parquet.Int32Value(days), fits
		},
		func(to []byte, v parquet.Value) []byte {
			return wire.AppendUint32(to, uint32(fromUnix(v.Int32(), epochDays, math.MaxInt32)))
		},
		spelled[pgtype.Date](pgtype.DateOID),
	},
	"time without time zone":      {packed(parquet.TimeAdjusted(parquet.Microsecond, false)), byNumber, packInt64, unpackInt64, spelled[pgtype.Time](pgtype.TimeOID)},
	"timestamp without time zone": {packed(parquet.TimestampAdjusted(parquet.Microsecond, false)), byNumber, packMoment, unpackMoment, spelled[pgtype.Timestamp](pgtype.TimestampOID)},
	"timestamp with time zone":    {packed(parquet.TimestampAdjusted(parquet.Microsecond, true)), byNumber, packMoment, unpackMoment, spelled[pgtype.Timestamptz](pgtype.TimestamptzOID)},
	"uuid": {
		parquet.UUID(), byBytes,
		func(field []byte) (parquet.Value, bool) { return parquet.FixedLenByteArrayValue(field), true },
		unpackBytes, spelled[pgtype.UUID](pgtype.UUIDOID),
	},
	"bytea": {parquet.Leaf(parquet.ByteArrayType), unordered, packBytes, unpackBytes, spelled[[]byte](pgtype.ByteaOID)},
	"text":  {parquet.String(), byBytes, packBytes, unpackBytes, after(0)},
	"json":  {parquet.JSON(), unordered, packBytes, unpackBytes, after(0)},
	// Its text follows a byte that gives the version.
	"jsonb": {
		parquet.JSON(), unordered,
		func(field []byte) (parquet.Value, bool) { return parquet.ByteArrayValue(field[1:]), field[0] == 1 },
		func(to []byte, v parquet.Value) []byte { return append(append(to, 1), v.ByteArray()...) }, after(1),
	},
}

func codecOf(stored string) (codec, error) {
	if known, found := codecs[stored]; found {
		return known, nil
	}
	var d decimal
	if _, err := fmt.Sscanf(stored, "numeric(%d,%d)", &d.precision, &d.scale); err != nil || d.precision > maxPrecision || d.scale < 0 || d.scale > d.precision {
		return codec{}, fmt.Errorf("values stored as %q are unknown to this version of Penstock", stored)
	}
	return d.codec(), nil
}

func packed(node parquet.Node) parquet.Node { return parquet.Encoded(node, &parquet.DeltaBinaryPacked) }

func packInt64(field []byte) (parquet.Value, bool) {
	return parquet.Int64Value(int64(wire.Uint64(field))), true
}

func unpackInt64(to []byte, v parquet.Value) []byte { return wire.AppendUint64(to, v.Uint64()) }

func packBytes(field []byte) (parquet.Value, bool) { return parquet.ByteArrayValue(field), true }

func unpackBytes(to []byte, v parquet.Value) []byte { return append(to, v.ByteArray()...) }

func packMoment(field []byte) (parquet.Value, bool) {
	micros, fits := toUnix(int64(wire.Uint64(field)), epochMicros, math.MaxInt64)
	return parquet.Int64Value(micros), fits
}

func unpackMoment(to []byte, v parquet.Value) []byte {
	return wire.AppendUint64(to, uint64(fromUnix(v.Int64(), epochMicros, math.MaxInt64)))
}

// toUnix gives the infinities the largest number and its negative, as DuckDB does.
func toUnix[N int32 | int64](since2000, epoch, largest N) (N, bool) {
	switch since2000 {
	case largest:
		return largest, true
	case -largest - 1:
		return -largest, true
	}
	return since2000 + epoch, since2000 < largest-epoch
}

func fromUnix[N int32 | int64](since1970, epoch, largest N) N {
	switch since1970 {
	case largest:
		return largest
	case -largest:
		return -largest - 1
	}
	return since1970 - epoch
}

func spelled[Value any](oid uint32) func(*pgtype.Map, []byte) ([]byte, error) {
	return func(types *pgtype.Map, field []byte) ([]byte, error) {
		var value Value
		if err := types.Scan(oid, pgtype.BinaryFormatCode, field, &value); err != nil {
			return nil, err
		}
		return types.Encode(oid, pgtype.TextFormatCode, value, []byte{})
	}
}

func after(header int) func(*pgtype.Map, []byte) ([]byte, error) {
	return func(_ *pgtype.Map, field []byte) ([]byte, error) { return field[header:], nil }
}
