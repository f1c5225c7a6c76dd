//go:build linux

package jailtest

import (
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

// A Terminal is a pseudo-terminal of 24 rows and 80 columns, and its screen.
type Terminal struct {
	Master *os.File // the keyboard and the screen
	Slave  *os.File // the programs' side, open until the test ends

	t       testing.TB
	changed chan struct{}
	awaited int // how much of the output WaitFor has consumed

	mu     sync.Mutex
	output []byte
}

// Terminal starts cmd, which comes from one of the world's methods, on a new
// controlling terminal. That is also each standard stream that cmd leaves nil.
// Use [Wait] for the status.
func (w *World) Terminal(cmd *exec.Cmd) *Terminal {
	w.t.Helper()
	master, slave, err := pty.Open()
	Must(w.t, err)
	w.t.Cleanup(func() {
		Must(w.t, slave.Close())
		_ = master.Close() // a test may have closed it to hang up
	})
	Must(w.t, slave.Chown(w.UID, -1))
	term := &Terminal{Master: master, Slave: slave, t: w.t, changed: make(chan struct{}, 1)}
	term.Resize(24, 80)

	if cmd.Stderr == nil {
		cmd.Stderr, cmd.SysProcAttr.Ctty = slave, 2
	}
	if cmd.Stdout == nil {
		cmd.Stdout, cmd.SysProcAttr.Ctty = slave, 1
	}
	if cmd.Stdin == nil {
		cmd.Stdin, cmd.SysProcAttr.Ctty = slave, 0
	}
	cmd.SysProcAttr.Setctty = true
	Must(w.t, cmd.Start())
	go term.record()
	return term
}

func (term *Terminal) record() {
	buffer := make([]byte, 4096)
	for {
		n, err := term.Master.Read(buffer)
		if err != nil {
			return
		}
		term.mu.Lock()
		term.output = append(term.output, buffer[:n]...)
		term.mu.Unlock()
		select {
		case term.changed <- struct{}{}:
		default:
		}
	}
}

// Output returns all that the screen has shown, without carriage returns.
func (term *Terminal) Output() string {
	term.mu.Lock()
	defer term.mu.Unlock()
	return strings.ReplaceAll(string(term.output), "\r", "")
}

// WaitFor waits until text appears after the previous call's match, and returns
// the output between the two. The echo of what was typed counts as output.
func (term *Terminal) WaitFor(text string) string {
	term.t.Helper()
	deadline := time.After(Patience)
	for {
		if before, _, found := strings.Cut(term.Output()[term.awaited:], text); found {
			term.awaited += len(before) + len(text)
			return before
		}
		select {
		case <-term.changed:
		case <-deadline:
			term.t.Fatalf("gave up waiting for %q on the terminal, which shows:\n%s", text, term.Output())
		}
	}
}

// Type presses keys, such as "fg\n" or "\x03" for Ctrl-C.
func (term *Terminal) Type(keys string) {
	term.t.Helper()
	_, err := term.Master.WriteString(keys)
	Must(term.t, err)
}

// Resize changes the size of the window.
func (term *Terminal) Resize(rows, columns uint16) {
	term.t.Helper()
	size := unix.Winsize{Row: rows, Col: columns}
	Must(term.t, unix.IoctlSetWinsize(int(term.Slave.Fd()), unix.TIOCSWINSZ, &size))
}
