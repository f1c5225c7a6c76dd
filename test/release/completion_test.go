//go:build linux && heavy

package release

import (
	"os"
	"strings"
	"testing"

	"github.com/jail/jail/internal/jailtest"
)

// What is typed before Tab, and the last word of the line after it.
var completions = [...]struct{ typed, want string }{
	{"pro", "probe"},
	{"--allow-n", "--allow-net"},
	{"apply x --fo", "--force"},
	{"help disc", "discard"},
	{"completion z", "zsh"},
	{"--net h", "host"},
	{"--net=h", "--net=host"},
	{"--without landl", "landlock"},
	{"--allow-net @np", "@npm"},
	{"--env A=b --allow-net a:1 --secret K@a --tim", "--timeout"},
	{"--env MADE_U", "MADE_UP"},
	{"--profile m", "mine"},
	{"--ro sp", "spaced name"},
	{"--ro 'spaced name' --qui", "--quiet"},
	{"--ro=notes.t", "--ro=notes.txt"},
	{"--chdir not", "notes-folder"},
	{"--chdir=not", "--chdir=notes-folder"},
	{"--timeout notes.t", "notes.t"},
	{"--runtime made-up-p", "made-up-program"},
	{"diff k", "kept-draft"},
	{"stop k", "kept-open"},
	{"--rw=. -- made-up-p", "made-up-program"},
	{"--rw . -- cat notes.t", "notes.txt"},
	{"--rw . -- jail vers", "version"}, // the command's own completion
}

// Each shell is real and interactive, and gets the keys that a user would press.
func (r release) testCompletion(t *testing.T) {
	jailtest.Need(t, "bash", "zsh", "fish")
	const bashCompletion = "/usr/share/bash-completion/bash_completion"
	if _, err := os.Stat(bashCompletion); err != nil {
		jailtest.Lack(t, "bash-completion", err.Error())
	}
	w := jailtest.New(t)
	usr := r.install(t, w)
	w.Env = append(w.Env, "PATH="+usr+"/bin:"+w.Outside+":/usr/bin:/bin", "MADE_UP=1")
	w.Script(w.Outside+"/made-up-program", "")
	w.Script(w.Outside+"/show", `for last; do :; done; printf '<%s:%s>\n' "$1" "${last%/}"`)
	w.Write("spaced name", "")
	w.Write("notes.txt", "")
	w.Mkdir("notes-folder")
	w.Write(w.Home+"/.config/jail/mine.toml", "")
	w.Write(w.Home+"/.config/jail/m$(touch ran).toml", "")
	w.Mkdir(w.Home + "/.local/share/fish/generated_completions") // or fish reads every manual
	w.Run(usr+"/bin/jail", "--rw", ".", "--draft", "kept-draft", "--", "touch", "new").OK(t)
	w.Run(usr+"/bin/jail", "start", "kept-open").OK(t)
	defer func() { w.Run(usr+"/bin/jail", "stop", "kept-open").OK(t) }()

	// As in Debian's own fpath, ours comes before zsh's completion of FreeBSD's jail.
	const zsh = "bindkey -e; autoload compinit; compinit -u -D"
	for name, shell := range map[string]struct {
		argv  []string
		start string
	}{
		"bash from the package": {[]string{"env", "XDG_DATA_DIRS=" + usr + "/share", "bash", "--norc"}, ". " + bashCompletion},
		"bash alone":            {[]string{"bash", "--norc"}, "source <(jail completion bash)"},
		"zsh from the package":  {[]string{"zsh", "-f"}, "fpath=(" + usr + "/share/zsh/vendor-completions $fpath); " + zsh},
		"zsh alone":             {[]string{"zsh", "-f"}, zsh + "; source <(jail completion zsh)"},
		"fish from the package": {[]string{"env", "XDG_DATA_DIRS=" + usr + "/share", "fish"}, "true"},
		"fish alone":            {[]string{"fish"}, "jail completion fish | source"},
	} {
		t.Run(name, func(t *testing.T) {
			term := w.Terminal(w.Command(shell.argv...))
			term.Type(shell.start + "; show started\r")
			term.WaitFor("<started:started>")
			for i, c := range completions {
				if name == "bash alone" && strings.Contains(c.typed, "-- jail") {
					continue // that takes bash-completion
				}
				// Ctrl-A goes to the start of the line, to show it rather than run it.
				label := string(rune('A' + i))
				term.Type("jail " + c.typed + "\t\x01show " + label + " \r")
				term.WaitFor("<" + label + ":")
				term.WaitFor(">")
				_, got, _ := strings.Cut(term.Output(), "<"+label+":")
				if got, _, _ = strings.Cut(got, ">"); got != c.want {
					t.Errorf("jail %s<Tab> gave %q, want %q", c.typed, got, c.want)
				}
			}
			term.Type("exit\r")
		})
	}
	if w.Exists("ran") {
		t.Error("a shell ran a file's name")
	}
}
