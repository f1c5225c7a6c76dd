//go:build linux

package gitshare

import (
	"errors"
	"io/fs"
	"os"
	"strings"

	"github.com/jail/jail/internal/mount"
)

// An overlay does not notice a folder that the host makes once the name has been
// looked up. So a command could see a branch that another jail has just brought
// over, but not its commits. Git therefore gets the host's objects a second time,
// as an alternate.
const (
	lentName   = "jail-objects"
	alternates = "objects/info/alternates"
)

// canLend is false if the folder has alternates that are relative to its place.
func canLend(folder string) bool {
	text, err := readHost(folder + "/" + alternates)
	for line := range strings.Lines(string(text)) {
		if !strings.ContainsRune("/#\n", rune(line[0])) {
			return false
		}
	}
	return err == nil && !exists(folder+"/"+lentName)
}

func (l *Layer) lendObjects(mode fs.FileMode) error {
	if l.Objects == "" {
		return nil
	}
	upper := l.Dir + "/" + mount.Upper + "/"
	text, err := readHost(l.folder + "/" + alternates)
	return errors.Join(err,
		os.Mkdir(upper+lentName, mode), os.Mkdir(upper+"objects", mode), os.Mkdir(upper+"objects/info", mode),
		os.WriteFile(upper+alternates, append([]byte("../"+lentName+"\n"), text...), 0o600))
}
