package catalog

import _ "embed"

//go:embed types.sql
var typesSQL string

// Type is what decides how a value is sent. A domain has that of its base.
type Type struct {
	Schema, Name string
	// OID is 0 unless the type is built in.
	OID uint32
	// Text is set where a value is sent as a text is, like a citext.
	Text bool
	// Labels are an Enum's, in order.
	Enum   bool
	Labels []string
	// Element is nil unless the type is an array.
	Element *Type
}

// TypeOf looks up a type as SQL spells it.
func (s *Session) TypeOf(name string) (described Type, err error) {
	err = s.attempt(func() error {
		var oid uint32
		if err := s.tx.QueryRow(s.ctx, "SELECT $1::text::regtype::oid", name).Scan(&oid); err != nil {
			return err
		}
		return s.describeType(oid, &described)
	})
	return described, err
}

func (s *Session) describeType(oid uint32, t *Type) error {
	var element uint32
	err := s.tx.QueryRow(s.ctx, typesSQL, oid).Scan(&t.Schema, &t.Name, &t.OID, &t.Text, &t.Enum, &t.Labels, &element)
	if err != nil || element == 0 {
		return err
	}
	t.Element = &Type{}
	return s.describeType(element, t.Element)
}
