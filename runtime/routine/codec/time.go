package codec

import (
	"fmt"
	"math"
	"time"

	"github.com/penstock-sql/penstock/runtime/routine"
)

const (
	// epoch is PostgreSQL's, 2000-01-01, in Unix seconds.
	epoch           = 946_684_800
	secondsPerDay   = 86_400
	microsPerSecond = 1_000_000

	// The first day that PostgreSQL has, and the days after its last, from epoch.
	firstDay        = -2_451_545
	endOfTimestamps = 106_751_983
	endOfDates      = 2_145_031_949
)

// The codecs of PostgreSQL's types of these names. A time.Time is decoded in UTC.
// Date and Timestamp encode what the calendar and the clock show in its own zone.
// Nanoseconds are rounded.
var (
	Date        = fixed(4, decodeDate, encodeDate)
	Timestamptz = fixed(8, decodeTimestamp, func(buf []byte, t *time.Time) ([]byte, error) { return encodeTimestamp(buf, t, 0) })
	Timestamp   = fixed(8, decodeTimestamp, func(buf []byte, t *time.Time) ([]byte, error) { return encodeTimestamp(buf, t, offset(t)) })
	Time        = fixed(8, decodeClock, encodeClock)

	TimeTZ = fixed(12,
		func(src []byte) routine.TimeTZ {
			return routine.TimeTZ{Clock: decodeClock(src), Offset: -time.Duration(int32At(src[8:])) * time.Second}
		},
		func(buf []byte, t *routine.TimeTZ) ([]byte, error) {
			if t.Offset.Abs() >= 16*time.Hour {
				return nil, fmt.Errorf("the offset %s is out of range", t.Offset)
			}
			buf, err := encodeClock(buf, &t.Clock)
			return appendInt32(buf, int32(-t.Offset.Round(time.Second)/time.Second)), err
		})

	Interval = fixed(16,
		func(src []byte) routine.Interval {
			return routine.Interval{Microseconds: int64At(src), Days: int32At(src[8:]), Months: int32At(src[12:])}
		},
		func(buf []byte, i *routine.Interval) ([]byte, error) {
			return appendInt32(appendInt32(appendInt64(buf, i.Microseconds), i.Days), i.Months), nil
		})
)

func offset(t *time.Time) int64 {
	_, seconds := t.Zone()
	return int64(seconds)
}

func decodeDate(src []byte) time.Time {
	switch days := int32At(src); days {
	case math.MaxInt32:
		return routine.Infinity
	case math.MinInt32:
		return routine.NegativeInfinity
	default:
		return time.Unix(epoch+int64(days)*secondsPerDay, 0).UTC()
	}
}

func encodeDate(buf []byte, t *time.Time) ([]byte, error) {
	// Counting from the first day makes the division round down.
	seconds := t.Unix() + offset(t) - epoch - firstDay*secondsPerDay
	switch days := firstDay + seconds/secondsPerDay; {
	case seconds >= 0 && days < endOfDates:
		return appendInt32(buf, int32(days)), nil
	case t.Equal(routine.Infinity):
		return appendInt32(buf, math.MaxInt32), nil
	case t.Equal(routine.NegativeInfinity):
		return appendInt32(buf, math.MinInt32), nil
	}
	return nil, fmt.Errorf("the date %s is out of range", t.Format(time.DateOnly))
}

func decodeTimestamp(src []byte) time.Time {
	switch micros := int64At(src); micros {
	case math.MaxInt64:
		return routine.Infinity
	case math.MinInt64:
		return routine.NegativeInfinity
	default:
		return time.Unix(epoch+micros/microsPerSecond, micros%microsPerSecond*1000).UTC()
	}
}

func encodeTimestamp(buf []byte, t *time.Time, offset int64) ([]byte, error) {
	switch seconds := t.Unix() + offset - epoch; {
	case seconds >= firstDay*secondsPerDay && seconds < endOfTimestamps*secondsPerDay:
		return appendInt64(buf, seconds*microsPerSecond+int64(t.Nanosecond()+500)/1000), nil
	case t.Equal(routine.Infinity):
		return appendInt64(buf, math.MaxInt64), nil
	case t.Equal(routine.NegativeInfinity):
		return appendInt64(buf, math.MinInt64), nil
	}
	return nil, fmt.Errorf("the timestamp %s is out of range", t.Format(time.DateTime))
}

func decodeClock(src []byte) time.Duration { return time.Duration(int64At(src)) * time.Microsecond }

func encodeClock(buf []byte, clock *time.Duration) ([]byte, error) {
	if *clock < 0 || *clock > 24*time.Hour {
		return nil, fmt.Errorf("%s is not a time of day", *clock)
	}
	return appendInt64(buf, clock.Round(time.Microsecond).Microseconds()), nil
}
