package localpg

import (
	"context"
	_ "embed" // for supervise.sh
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

//go:embed supervise.sh
var supervisor string

// launch describes a server to start.
type launch struct {
	account   account
	socketDir string // deleted when the server ends
	dataDir   string
	create    bool // run initdb first
	durable   bool // sync the new data, and shut down cleanly
	settings  map[string]string
	lease     *os.File // the reading end
	running   *os.File // optional; open for as long as a process of the server lives
	logPath   string
}

// newLaunch makes the directory for a server's socket. It is not under TMPDIR,
// which may be too long for a socket's address or closed to the server's user.
func newLaunch() (launch, error) {
	account, err := serverAccount()
	if err != nil {
		return launch{}, err
	}
	dir, err := os.MkdirTemp("/tmp", "penstock-")
	if err != nil {
		return launch{}, err
	}
	if err := os.WriteFile(filepath.Join(dir, serviceFile), []byte("[private]\n"), 0o600); err != nil {
		return launch{}, errors.Join(err, os.RemoveAll(dir))
	}
	return launch{account: account, socketDir: dir}, nil
}

// start returns when the server accepts connections. The channel is closed when
// the server has ended and tidied up; it is valid after an error too.
func (l launch) start(ctx context.Context) (postmaster, <-chan struct{}, error) {
	ended := make(chan struct{})
	cmd, log, err := l.spawn(context.WithoutCancel(ctx))
	if err != nil {
		close(ended)
		return postmaster{}, ended, errors.Join(err, os.RemoveAll(l.socketDir))
	}
	defer log.Close()
	go func() {
		_ = cmd.Wait() // the log says why it ended
		close(ended)
	}()
	for {
		if found, err := readPostmaster(l.dataDir); err == nil && found.ready {
			return found, ended, nil
		}
		select {
		case <-time.After(pollInterval):
		case <-ctx.Done():
			return postmaster{}, ended, context.Cause(ctx)
		case <-ended:
			const logLimit = 8 << 10
			text, _ := io.ReadAll(io.NewSectionReader(log, 0, logLimit))
			return postmaster{}, ended, fmt.Errorf("the private server did not start:\n%s", strings.TrimSpace(string(text)))
		}
	}
}

const pollInterval = 2 * time.Millisecond

// spawn starts the supervisor, and returns it with its open log.
func (l launch) spawn(ctx context.Context) (cmd *exec.Cmd, log *os.File, err error) {
	postgres, err := Binary("postgres")
	if err != nil {
		return nil, nil, err
	}
	if err := os.MkdirAll(l.dataDir, 0o700); err != nil {
		return nil, nil, err
	}
	data, err := os.Open(l.dataDir)
	if err != nil {
		return nil, nil, err
	}
	defer data.Close()
	if err := data.Chmod(0o700); err != nil {
		return nil, nil, err
	}
	if log, err = os.OpenFile(l.logPath, os.O_RDWR|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o600); err != nil {
		return nil, nil, err
	}
	cmd = exec.CommandContext(ctx, "/bin/sh", l.arguments(filepath.Dir(postgres))...)
	cmd.Dir, cmd.Env = "/", l.environment()
	cmd.Stdin, cmd.Stdout, cmd.Stderr = l.lease, log, log
	cmd.ExtraFiles = []*os.File{l.running, data} // descriptors 3 and 4
	// In a session of its own, the server outlasts Ctrl-C and can see the work cancelled.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Credential: l.account.credential}
	if err = errors.Join(l.account.own(l.dataDir), l.account.own(l.socketDir)); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, nil, errors.Join(err, log.Close())
	}
	return cmd, log, nil
}

func (l launch) arguments(binDir string) []string {
	dataDir, signal := l.dataDir, "QUIT"
	if l.account.credential != nil && runtime.GOOS == "linux" {
		// The open directory is within the server's reach even under /root.
		dataDir = "/proc/self/fd/4"
	}
	if l.durable {
		signal = "INT"
	}
	arguments := []string{"-c", supervisor, "penstock-server", binDir, dataDir, l.socketDir, signal}
	for _, name := range slices.Sorted(maps.Keys(l.settings)) {
		arguments = append(arguments, "-c", name+"="+l.settings[name])
	}
	// Last, so that no setting opens the server to others.
	return append(arguments, "-c", "listen_addresses=", "-c", "unix_socket_directories="+l.socketDir)
}

func (l launch) environment() []string {
	environment := []string{"PATH=" + os.Getenv("PATH") + ":/usr/bin:/bin", "LC_ALL=C", "TZ=UTC"}
	if libraries, ok := os.LookupEnv("LD_LIBRARY_PATH"); ok {
		environment = append(environment, "LD_LIBRARY_PATH="+libraries)
	}
	if !l.create {
		return environment
	}
	// Text sorts by code point everywhere, and upper() knows more than ASCII.
	ctype := "C.UTF-8"
	if runtime.GOOS == "darwin" {
		ctype = "en_US.UTF-8"
	}
	options := "--auth=trust --encoding=UTF8 --locale=C --lc-ctype=" + ctype + " --username=" + Superuser
	if !l.durable {
		options += " --no-sync"
	}
	return append(environment, "INITDB="+options)
}
