package codec

import (
	"database/sql"
	"fmt"
	"math"

	"github.com/penstock-sql/penstock/runtime/routine"
)

// An array is sent as its number of dimensions, whether it has a NULL, and its
// element's oid; then each dimension; then each element after its length.
const (
	arrayHeader = 12
	nullLength  = -1
)

// Array makes the codec of an array. The server checks oid only if both it and
// the element's own are built in, so 0 serves for every other type.
func Array[T any](element Codec[T], oid uint32) Codec[routine.Array[T]] {
	c := arrayCodec[T]{element, oid}
	return Codec[routine.Array[T]]{Decode: c.decode, Encode: c.encode, Respells: true}
}

type arrayCodec[T any] struct {
	element Codec[T]
	oid     uint32
}

func (c arrayCodec[T]) decode(m *Memory, src []byte, array *routine.Array[T]) error {
	if len(src) < arrayHeader || int(wire.Uint32(src)) > (len(src)-arrayHeader)/8 {
		return malformed(src)
	}
	dimensions, rest := int(wire.Uint32(src)), src[arrayHeader:]
	count := min(dimensions, 1)
	for range dimensions {
		dimension := routine.Dimension{Length: int32At(rest), Lower: int32At(rest[4:])}
		if count, rest = count*int(dimension.Length), rest[8:]; count < 0 || count > len(rest)/4 {
			return malformed(src)
		}
		if dimensions > 1 || dimension.Lower != 1 {
			array.Dimensions = append(array.Dimensions, dimension)
		}
	}
	array.Elements = make([]sql.Null[T], count)
	for i := range array.Elements {
		if len(rest) < 4 || int(int32At(rest)) > len(rest)-4 {
			return malformed(src)
		}
		length := int32At(rest)
		if rest = rest[4:]; length < 0 {
			continue
		}
		array.Elements[i].Valid = true
		if err := c.element.Decode(m, rest[:length], &array.Elements[i].V); err != nil {
			return err
		}
		rest = rest[length:]
	}
	return nil
}

func (c arrayCodec[T]) encode(buf []byte, array *routine.Array[T]) (_ []byte, err error) {
	dimensions := array.Dimensions
	if len(dimensions) == 0 && len(array.Elements) > 0 {
		dimensions = []routine.Dimension{{Lower: 1, Length: int32(len(array.Elements))}}
	}
	start, count := len(buf), int64(min(len(dimensions), 1))
	buf = wire.AppendUint32(appendInt32(appendInt32(buf, int32(len(dimensions))), 0), c.oid)
	for _, dimension := range dimensions {
		buf = appendInt32(appendInt32(buf, dimension.Length), dimension.Lower)
		count = min(count*int64(dimension.Length), math.MaxInt32)
	}
	if count != int64(len(array.Elements)) {
		return nil, fmt.Errorf("the array has %d elements, and its Dimensions make %d", len(array.Elements), count)
	}
	for i := range array.Elements {
		buf = appendInt32(buf, nullLength)
		if !array.Elements[i].Valid {
			wire.PutUint32(buf[start+4:], 1)
			continue
		}
		at := len(buf)
		if buf, err = c.element.Encode(buf, &array.Elements[i].V); err != nil {
			return nil, err
		}
		wire.PutUint32(buf[at-4:], uint32(len(buf)-at))
	}
	return buf, nil
}
