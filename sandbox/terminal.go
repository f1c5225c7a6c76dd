package sandbox

import "os"

// An ownTerminal is a terminal that a command has to itself.
type ownTerminal struct {
	rows, columns uint16
	master        *os.File
}

// StartTerminal is [Cmd.Start] on a new terminal of the jail's, which is the
// command's controlling terminal and each of its standard streams that is nil.
// It returns the terminal's master side, to read, write and resize. The caller
// must close that. What passes through it does not count towards MaxOutput.
func (c *Cmd) StartTerminal(rows, columns uint16) (*os.File, error) {
	if c.Foreground || c.Stdin != nil && c.Stdout != nil && c.Stderr != nil {
		return nil, refuse("cannot start on a terminal", "Foreground is set, or no standard stream is left for it", "")
	}
	c.terminal = &ownTerminal{rows: rows, columns: columns}
	err := c.Start()
	return c.terminal.master, err
}
