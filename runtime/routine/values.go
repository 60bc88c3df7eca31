package routine

import (
	"database/sql"
	"encoding/hex"
	"fmt"
	"strings"
	"time"
)

// Some returns a value that is not NULL.
func Some[T any](value T) sql.Null[T] { return sql.Null[T]{V: value, Valid: true} }

// Infinity and NegativeInfinity stand for those values of a date or a timestamp.
// They lie after and before all others. Compare them with Equal.
var (
	Infinity         = time.Date(10_000_000, 1, 1, 0, 0, 0, 0, time.UTC)
	NegativeInfinity = time.Date(-10_000_000, 1, 1, 0, 0, 0, 0, time.UTC)
)

// Interval keeps its parts apart, as PostgreSQL does: months and days have no fixed length.
type Interval struct {
	Months, Days int32
	Microseconds int64
}

// TimeTZ is a time with time zone.
type TimeTZ struct {
	// Clock is the time since midnight, and Offset how far the zone is ahead of UTC.
	Clock, Offset time.Duration
}

// UUID converts to the UUID type of any library that uses [16]byte.
type UUID [16]byte

// ParseUUID reads 32 hexadecimal digits, with or without hyphens.
func ParseUUID(text string) (UUID, error) {
	decoded, err := hex.DecodeString(strings.ReplaceAll(text, "-", ""))
	if err != nil || len(decoded) != len(UUID{}) {
		return UUID{}, fmt.Errorf("%q is not a UUID", text)
	}
	return UUID(decoded), nil
}

func (u UUID) String() string {
	return fmt.Sprintf("%x-%x-%x-%x-%x", u[:4], u[4:6], u[6:8], u[8:10], u[10:])
}

// Opaque is a value of a type that has none in Go, in PostgreSQL's binary format.
type Opaque []byte

// Array is an array of any shape.
type Array[T any] struct {
	// Elements holds them all, with the last subscript changing fastest.
	Elements []sql.Null[T]
	// Dimensions is nil for a plain list, which has one and counts from 1.
	// Otherwise the product of the lengths must be the number of Elements.
	Dimensions []Dimension
}

// Dimension is the range of one of an array's subscripts.
type Dimension struct{ Lower, Length int32 }

// ArrayOf returns a plain list with no NULL in it.
func ArrayOf[T any](values ...T) Array[T] {
	elements := make([]sql.Null[T], len(values))
	for i, value := range values {
		elements[i] = Some(value)
	}
	return Array[T]{Elements: elements}
}

// Values returns the elements that are not NULL.
func (a Array[T]) Values() []T {
	values := make([]T, 0, len(a.Elements))
	for _, element := range a.Elements {
		if element.Valid {
			values = append(values, element.V)
		}
	}
	return values
}
