package sandbox

import (
	"cmp"
	"os"
	"strconv"
	"strings"
)

// An account is the caller's line in /etc/passwd. Package os/user would need cgo.
type account struct{ name, home string }

const homeField = 5

func ownAccount() account {
	passwd, _ := os.ReadFile("/etc/passwd") // with no file there is no entry
	fields := findEntry(string(passwd), os.Getuid())
	if len(fields) <= homeField {
		return account{}
	}
	return account{name: fields[0], home: fields[homeField]}
}

// findEntry returns the entry for an id from text in the format of /etc/passwd.
func findEntry(text string, id int) []string {
	number := strconv.Itoa(id)
	for line := range strings.Lines(text) {
		if !strings.Contains(line, number) {
			continue
		}
		if fields := strings.Split(strings.TrimSuffix(line, "\n"), ":"); len(fields) > 2 && fields[2] == number {
			return fields
		}
	}
	return nil
}

// addAccount keeps the caller's name when it comes from a directory service,
// whose socket the jail cannot reach, or when an image knows nothing of it.
func (pl *plan) addAccount() {
	name, shell := cmp.Or(os.Getenv("USER"), os.Getenv("LOGNAME")), cmp.Or(os.Getenv("SHELL"), "/bin/sh")
	passwd, _ := pl.readSystem("/etc/passwd") // with no file there is no entry
	entry := findEntry(string(passwd), os.Getuid())
	known := entry != nil
	if pl.image != nil {
		name, shell = cmp.Or(ownAccount().name, name, "user"), "/bin/sh"
		known = len(entry) > homeField && entry[0] == name && entry[homeField] == pl.home
	}
	if known || name == "" || pl.launch.exported || strings.ContainsAny(name+pl.home+shell, ":\n") {
		return
	}
	uid, gid := strconv.Itoa(os.Getuid()), strconv.Itoa(os.Getgid())
	fields := []string{name, "x", uid, gid, "", pl.home, shell}
	pl.replace("/etc/passwd", strings.Join(fields, ":")+"\n"+string(passwd), "has your name")
	if groups, _ := pl.readSystem("/etc/group"); findEntry(string(groups), os.Getgid()) == nil {
		pl.replace("/etc/group", name+":x:"+gid+":\n"+string(groups), "has your group")
	}
}
