package defaults

import (
	"strconv"
	"time"
)

// A chore is upkeep that a tool does now and then, going by a file that says
// when it last did. A jail forgets that file, so the tool would do the chore at
// every run, and the result would vanish too.
type chore struct {
	name string
	// in is the folder of the file. A tool that has none is taken to be absent.
	in   places
	file string
	// text is what the file holds when the chore is not due.
	text string
}

// unixTime, as a chore's text, stands for the present in seconds since 1970.
const unixTime = "<now>"

var chores = []chore{
	// It loads npm's whole registry client, and then finds no network.
	{name: "npm's check for updates", in: npmFolder, file: "_update-notifier-last-checked"},
	// It looks at every entry of the cache.
	{name: "the trimming of Go's cache", in: goCache, file: "trim.txt", text: unixTime},
	// It starts a second go process, to report on counters that nobody will see.
	{name: "Go's telemetry", in: "$XDG_CONFIG_HOME/go/telemetry", file: "mode", text: "off"},
}

// A Stamp is a file that tells a tool that a chore is not due.
type Stamp struct {
	// Folder is absolute and clean, and may pass through links.
	Folder, Name string
	Text         string
	Reason       string
}

func (s *survey) findChores() {
	for _, c := range chores {
		folder := s.host.locate(c.in)
		if r, ok := s.admit(folder); !ok || !r.kind.IsDir() {
			continue
		}
		if c.text == unixTime {
			c.text = strconv.FormatInt(time.Now().Unix(), 10)
		}
		s.Stamps = append(s.Stamps, Stamp{Folder: folder, Name: c.file, Text: c.text, Reason: "skips " + c.name})
	}
}
