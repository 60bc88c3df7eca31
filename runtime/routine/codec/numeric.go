package codec

import (
	"bytes"
	"fmt"
	"math"

	"github.com/cockroachdb/apd/v3"
)

// Numeric keeps a value's scale, as the negative of its Exponent.
var Numeric = Codec[apd.Decimal]{Decode: decodeNumeric, Encode: encodeNumeric}

// A numeric is sent as the count of its digits, the power of the first, a sign
// and a scale, and then the digits, which are in base 10,000.
const (
	numericHeader = 8
	maxScale      = 0x3FFF

	positive         = 0x0000
	negative         = 0x4000
	notANumber       = 0xC000
	infinite         = 0xD000
	negativeInfinite = 0xF000
	// infiniteScale means nothing, but is what the server sends.
	infiniteScale = 32
)

var powersOfTen = func() (powers [20]uint64) {
	powers[0] = 1
	for i := 1; i < len(powers); i++ {
		powers[i] = 10 * powers[i-1]
	}
	return powers
}()

func decodeNumeric(_ *Memory, src []byte, d *apd.Decimal) error {
	if len(src) < numericHeader || len(src) != numericHeader+2*int(wire.Uint16(src)) {
		return malformed(src)
	}
	count, weight, sign, scale := int(wire.Uint16(src)), int(int16At(src[2:])), wire.Uint16(src[4:]), int(wire.Uint16(src[6:]))
	d.Negative = sign == negative || sign == negativeInfinite
	switch sign {
	case notANumber:
		d.Form = apd.NaN
		return nil
	case infinite, negativeInfinite:
		d.Form = apd.Infinite
		return nil
	}
	d.Exponent = int32(-scale)
	// zeros is how many the digits lack at their end or, if negative, have to spare.
	zeros := 4*(weight+1-count) + scale
	if zeros < -3 {
		return malformed(src)
	}
	digits := src[numericHeader:]
	if 4*count+max(zeros, 0) < len(powersOfTen) {
		var coefficient uint64
		for i := range count {
			coefficient = coefficient*10_000 + uint64(wire.Uint16(digits[2*i:]))
		}
		d.Coeff.SetUint64(coefficient * powersOfTen[max(zeros, 0)] / powersOfTen[max(-zeros, 0)])
		return nil
	}
	text := make([]byte, 0, 4*count+max(zeros, 0))
	for i := range count {
		n := wire.Uint16(digits[2*i:])
		text = append(text, '0'+byte(n/1000), '0'+byte(n/100%10), '0'+byte(n/10%10), '0'+byte(n%10))
	}
	text = append(text, bytes.Repeat([]byte{'0'}, max(zeros, 0))...)
	if _, ok := d.Coeff.SetString(string(text[:4*count+zeros]), 10); !ok {
		return malformed(src)
	}
	return nil
}

func encodeNumeric(buf []byte, d *apd.Decimal) ([]byte, error) {
	switch {
	case d.Form == apd.Infinite && d.Negative:
		return appendNumericHeader(buf, 0, 0, negativeInfinite, infiniteScale), nil
	case d.Form == apd.Infinite:
		return appendNumericHeader(buf, 0, 0, infinite, infiniteScale), nil
	case d.Form != apd.Finite:
		return appendNumericHeader(buf, 0, 0, notANumber, 0), nil
	}
	exponent := int(d.Exponent)
	scale := max(-exponent, 0)
	if scale > maxScale {
		return nil, fmt.Errorf("a numeric has at most %d digits after its point, not %d", maxScale, scale)
	}
	if d.Coeff.Sign() == 0 {
		return appendNumericHeader(buf, 0, 0, positive, scale), nil
	}
	var room [40]byte
	text, minus := bytes.CutPrefix(d.Coeff.Append(room[:0], 10), []byte{'-'})
	sign := positive
	if minus != d.Negative {
		sign = negative
	}
	// power is that of ten for the first decimal digit. A shift rounds down.
	power := exponent + len(text) - 1
	text = bytes.TrimRight(text, "0")
	weight, last := power>>2, (power+1-len(text))>>2
	if weight > math.MaxInt16 {
		return nil, fmt.Errorf("a numeric has at most %d digits before its point, not %d", 4*(math.MaxInt16+1), power+1)
	}
	buf = appendNumericHeader(buf, weight-last+1, weight, sign, scale)
	var digit uint16
	for i, c := range text {
		place := (power - i) & 3
		digit += uint16(c-'0') * uint16(powersOfTen[place])
		if place == 0 || i == len(text)-1 {
			buf, digit = wire.AppendUint16(buf, digit), 0
		}
	}
	return buf, nil
}

func appendNumericHeader(buf []byte, count, weight, sign, scale int) []byte {
	return wire.AppendUint64(buf, uint64(count)<<48|uint64(uint16(weight))<<32|uint64(sign)<<16|uint64(scale))
}
