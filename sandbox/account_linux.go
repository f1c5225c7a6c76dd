package sandbox

import (
	"cmp"
	"os"
	"strconv"
	"strings"
)

// An account is the caller's line in /etc/passwd. Package os/user would need cgo.
type account struct{ name, home string }

func ownAccount() account {
	const homeField = 5
	_, fields := findEntry("/etc/passwd", os.Getuid())
	if len(fields) <= homeField {
		return account{}
	}
	return account{name: fields[0], home: fields[homeField]}
}

// findEntry returns a file in the format of /etc/passwd, and its entry for an id.
func findEntry(file string, id int) (text string, fields []string) {
	data, _ := os.ReadFile(file) // with no file there is no entry
	text, number := string(data), strconv.Itoa(id)
	for line := range strings.Lines(text) {
		if !strings.Contains(line, number) {
			continue
		}
		if fields := strings.Split(strings.TrimSuffix(line, "\n"), ":"); len(fields) > 2 && fields[2] == number {
			return text, fields
		}
	}
	return text, nil
}

// addAccount keeps the caller's name when it comes from a directory service,
// whose socket the jail cannot reach.
func (pl *plan) addAccount() {
	name := cmp.Or(os.Getenv("USER"), os.Getenv("LOGNAME"))
	passwd, entry := findEntry("/etc/passwd", os.Getuid())
	if entry != nil || name == "" || strings.ContainsAny(name+pl.home+os.Getenv("SHELL"), ":\n") {
		return
	}
	uid, gid := strconv.Itoa(os.Getuid()), strconv.Itoa(os.Getgid())
	fields := []string{name, "x", uid, gid, "", pl.home, cmp.Or(os.Getenv("SHELL"), "/bin/sh")}
	pl.replace("/etc/passwd", strings.Join(fields, ":")+"\n"+passwd, "has your name")
	if groups, entry := findEntry("/etc/group", os.Getgid()); entry == nil {
		pl.replace("/etc/group", name+":x:"+gid+":\n"+groups, "has your group")
	}
}
