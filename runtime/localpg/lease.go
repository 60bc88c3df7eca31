package localpg

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
)

// sharedLease is the path of a named pipe that several commands can hold.
// Nothing is ever written to it.
type sharedLease string

// held reports whether any process holds the lease.
func (l sharedLease) held() bool {
	fd, err := syscall.Open(string(l), syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer syscall.Close(fd)
	_, err = syscall.Read(fd, make([]byte, 1))
	return errors.Is(err, syscall.EAGAIN) // with no writer, the pipe is at its end
}

// join takes a share of the lease. It fails if no supervisor is watching it.
func (l sharedLease) join() (*os.File, error) {
	return os.OpenFile(string(l), os.O_WRONLY|syscall.O_NONBLOCK, 0)
}

// create makes a new lease, and returns the end to watch and the first share.
func (l sharedLease) create() (reader, share *os.File, err error) {
	if err := os.Remove(string(l)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	if err := syscall.Mkfifo(string(l), 0o600); err != nil {
		return nil, nil, fmt.Errorf("create %s: %w", l, err)
	}
	// Opening one end waits for the other, unless it is told not to.
	first, err := os.OpenFile(string(l), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	defer first.Close()
	if share, err = l.join(); err != nil {
		return nil, nil, err
	}
	if reader, err = os.Open(string(l)); err != nil {
		return nil, nil, errors.Join(err, share.Close())
	}
	// The supervisor's read must wait.
	return reader, share, syscall.SetNonblock(int(reader.Fd()), false)
}
