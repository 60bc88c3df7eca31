package routine

// Delivery is one package of an outbound job. It comes at least once: until the
// routine returns nil, and again if the process dies before that is recorded.
type Delivery[Row any] struct {
	// Job and Number say which package it is.
	Job    string
	Number int
	// Key is the same whenever this package is sent, and differs from any other's.
	Key     string
	Changes []Change[Row]
}

// Change is one entry. Old is nil for an insert, and New for a delete.
type Change[Row any] struct{ Old, New *Row }
