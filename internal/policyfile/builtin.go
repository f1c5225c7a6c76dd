package policyfile

import "os"

var builtInNames = [...]string{"claude", "codex"}

// builtIn returns the text of a built-in profile.
func builtIn(name string) (text string, ok bool) {
	switch name {
	case "claude":
		return `home = "~/.local/share/jail/claude"
allow-net = ["api.anthropic.com:443", "claude.ai:443", "platform.claude.com:443"]
env = ["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"]
` + secretIfSet("ANTHROPIC_API_KEY", "api.anthropic.com"), true
	case "codex":
		return `home = "~/.local/share/jail/codex"
allow-net = ["api.openai.com:443", "auth.openai.com:443", "chatgpt.com:443"]
` + secretIfSet("OPENAI_API_KEY", "api.openai.com"), true
	}
	return "", false
}

// secretIfSet leaves out the key for somebody who logs in instead.
func secretIfSet(variable, host string) string {
	if os.Getenv(variable) == "" {
		return ""
	}
	return `secret = ["` + variable + "@" + host + `"]` + "\n"
}
