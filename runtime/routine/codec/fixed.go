package codec

import (
	"encoding/binary"
	"math"

	"github.com/penstock-sql/penstock/runtime/routine"
)

var wire = binary.BigEndian

func int16At(src []byte) int16 { return int16(wire.Uint16(src)) }
func int32At(src []byte) int32 { return int32(wire.Uint32(src)) }
func int64At(src []byte) int64 { return int64(wire.Uint64(src)) }

func appendInt16(buf []byte, n int16) []byte { return wire.AppendUint16(buf, uint16(n)) }
func appendInt32(buf []byte, n int32) []byte { return wire.AppendUint32(buf, uint32(n)) }
func appendInt64(buf []byte, n int64) []byte { return wire.AppendUint64(buf, uint64(n)) }

// The codecs of PostgreSQL's types of these names. Char is the one-byte "char".
var (
	Int2 = fixed(2, int16At, func(buf []byte, n *int16) ([]byte, error) { return appendInt16(buf, *n), nil })
	Int4 = fixed(4, int32At, func(buf []byte, n *int32) ([]byte, error) { return appendInt32(buf, *n), nil })
	Int8 = fixed(8, int64At, func(buf []byte, n *int64) ([]byte, error) { return appendInt64(buf, *n), nil })
	OID  = fixed(4, wire.Uint32, func(buf []byte, n *uint32) ([]byte, error) { return wire.AppendUint32(buf, *n), nil })

	Float4 = fixed(4,
		func(src []byte) float32 { return math.Float32frombits(wire.Uint32(src)) },
		func(buf []byte, f *float32) ([]byte, error) { return wire.AppendUint32(buf, math.Float32bits(*f)), nil })
	Float8 = fixed(8,
		func(src []byte) float64 { return math.Float64frombits(wire.Uint64(src)) },
		func(buf []byte, f *float64) ([]byte, error) { return wire.AppendUint64(buf, math.Float64bits(*f)), nil })

	Bool = fixed(1,
		func(src []byte) bool { return src[0] != 0 },
		func(buf []byte, b *bool) ([]byte, error) {
			if *b {
				return append(buf, 1), nil
			}
			return append(buf, 0), nil
		})
	Char = fixed(1,
		func(src []byte) byte { return src[0] },
		func(buf []byte, c *byte) ([]byte, error) { return append(buf, *c), nil })
	UUID = fixed(16,
		func(src []byte) routine.UUID { return routine.UUID(src) },
		func(buf []byte, u *routine.UUID) ([]byte, error) { return append(buf, u[:]...), nil })
)
