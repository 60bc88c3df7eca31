package columnar

import (
	"math/bits"

	"github.com/jackc/pgx/v5/pgtype"
	"github.com/parquet-go/parquet-go"
)

const (
	// The digits that fit 32 bits, 64 and 128.
	shortPrecision, longPrecision, maxPrecision = 9, 18, 38
	// A numeric is a sign and digits of this base, counted from the point.
	base     = 10_000
	negative = 0x4000
)

// decimal is a numeric of fixed scale, which Parquet keeps as an integer.
type decimal struct{ precision, scale int }

// wide is an unsigned integer of 128 bits.
type wide struct{ high, low uint64 }

func (w wide) timesPlus(factor, addend uint64) wide {
	high, low := bits.Mul64(w.low, factor)
	low, carry := bits.Add64(low, addend, 0)
	return wide{w.high*factor + high + carry, low}
}

func (w wide) divided(divisor uint64) (wide, uint64) {
	if w.high == 0 {
		return wide{0, w.low / divisor}, w.low % divisor
	}
	low, rest := bits.Div64(w.high%divisor, w.low, divisor)
	return wide{w.high / divisor, low}, rest
}

func (w wide) negated() wide {
	low, borrow := bits.Sub64(0, w.low, 0)
	return wide{-w.high - borrow, low}
}

// split says how many whole digits follow the point, and what of the next one the scale keeps.
func (d decimal) split() (whole int, part uint64) {
	return d.scale / 4, [...]uint64{1, 10, 100, 1000}[d.scale%4]
}

func (d decimal) codec() codec {
	spell := spelled[pgtype.Numeric](pgtype.NumericOID)
	if d.precision <= longPrecision {
		kind := parquet.Int64Type
		if d.precision <= shortPrecision {
			kind = parquet.Int32Type
		}
		return codec{
			packed(parquet.Decimal(d.scale, d.precision, kind)), byNumber,
			func(field []byte) (parquet.Value, bool) {
				n, fits := d.integer(field)
				if d.precision <= shortPrecision {
					return parquet.Int32Value(int32(n.low)), fits
				}
				return parquet.Int64Value(int64(n.low)), fits
			},
			func(to []byte, v parquet.Value) []byte {
				return d.numeric(to, wide{uint64(v.Int64() >> 63), v.Uint64()})
			}, spell,
		}
	}
	return codec{
		parquet.Decimal(d.scale, d.precision, parquet.FixedLenByteArrayType(16)), unordered,
		func(field []byte) (parquet.Value, bool) {
			n, fits := d.integer(field)
			return parquet.FixedLenByteArrayValue(wire.AppendUint64(wire.AppendUint64(make([]byte, 0, 16), n.high), n.low)), fits
		},
		func(to []byte, v parquet.Value) []byte {
			return d.numeric(to, wide{wire.Uint64(v.ByteArray()), wire.Uint64(v.ByteArray()[8:])})
		}, spell,
	}
}

// integer reads a numeric, in two's complement. NaN does not fit, nor does another scale.
func (d decimal) integer(field []byte) (n wide, fits bool) {
	weight, sign, digits := int(int16(wire.Uint16(field[2:]))), wire.Uint16(field[4:]), field[8:]
	whole, part := d.split()
	if sign&^negative != 0 || int(wire.Uint16(field[6:])) != d.scale {
		return n, false
	}
	for place := weight; place >= -whole-1; place-- {
		var digit uint64
		if len(digits) > 0 {
			digit, digits = uint64(wire.Uint16(digits)), digits[2:]
		}
		if place >= -whole {
			n = n.timesPlus(base, digit)
		} else {
			n = n.timesPlus(part, digit*part/base)
		}
	}
	if sign == negative {
		n = n.negated()
	}
	return n, true
}

// numeric appends the field that PostgreSQL would send: no zero leads or trails.
func (d decimal) numeric(to []byte, n wide) []byte {
	var sign uint16
	if int64(n.high) < 0 {
		n, sign = n.negated(), negative
	}
	whole, part := d.split()
	var digits [maxPrecision/4 + 3]uint16 // the least first
	n, rest := n.divided(part)
	digits[0] = uint16(rest * base / part)
	first, end := 0, 1
	for ; n != (wide{}); end++ {
		n, rest = n.divided(base)
		digits[end] = uint16(rest)
	}
	for first < end && digits[first] == 0 {
		first++
	}
	weight := end - whole - 2
	if first == end {
		weight = 0
	}
	to = wire.AppendUint64(to, uint64(end-first)<<48|uint64(uint16(weight))<<32|uint64(sign)<<16|uint64(d.scale))
	for end--; end >= first; end-- {
		to = wire.AppendUint16(to, digits[end])
	}
	return to
}
