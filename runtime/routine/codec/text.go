package codec

import (
	"bytes"
	"encoding/json"
	"errors"
	"unicode/utf8"

	"github.com/penstock-sql/penstock/runtime/routine"
)

// The codecs of types of varying length. Text serves varchar, char(n) and name too.
var (
	Text   = Enum[string]()
	Bytea  = raw[[]byte]("", nil)
	Opaque = raw[routine.Opaque]("", nil)
	JSON   = raw[json.RawMessage]("", checkJSON)
	JSONB  = raw[json.RawMessage](jsonbVersion, func(encoded []byte) error { return checkJSON(encoded[len(jsonbVersion):]) })
)

const jsonbVersion = "\x01"

// Enum takes any label, since a type may have gained some since gen/ was written.
func Enum[T ~string]() Codec[T] {
	return Codec[T]{
		Decode: func(m *Memory, src []byte, value *T) error {
			*value = T(m.Text(src))
			return nil
		},
		Encode: func(buf []byte, value *T) ([]byte, error) { return append(buf, *value...), nil },
		Check:  checkText,
	}
}

func raw[T ~[]byte](prefix string, check func([]byte) error) Codec[T] {
	return Codec[T]{
		Decode: func(m *Memory, src []byte, value *T) error {
			content, found := bytes.CutPrefix(src, []byte(prefix))
			if !found {
				return malformed(src)
			}
			*value = m.Bytes(content)
			return nil
		},
		Encode: func(buf []byte, value *T) ([]byte, error) { return append(append(buf, prefix...), *value...), nil },
		Check:  check,
	}
}

func checkText(encoded []byte) error {
	if !utf8.Valid(encoded) || bytes.IndexByte(encoded, 0) >= 0 {
		return errors.New("text must be UTF-8 with no zero byte")
	}
	return nil
}

func checkJSON(encoded []byte) error {
	if !json.Valid(encoded) {
		return errors.New("the value is not JSON")
	}
	return checkText(encoded)
}
