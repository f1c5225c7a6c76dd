package defaults

import (
	"slices"
	"strings"
)

// portableVariables say nothing of where the host keeps its programs.
const portableVariables names = "USER LOGNAME TERM COLORTERM TERM_PROGRAM TERM_PROGRAM_VERSION COLUMNS LINES " +
	"NO_COLOR FORCE_COLOR CLICOLOR CLICOLOR_FORCE COLORFGBG LS_COLORS LANG LANGUAGE TZ CI SOURCE_DATE_EPOCH DO_NOT_TRACK"

// ImageEnvironment is [Environment] for a jail whose system is not the host's.
func ImageEnvironment(h Host) []string {
	passed, _ := Environment(h)
	return append(slices.DeleteFunc(passed, func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return !portableVariables.has(name) && !strings.HasPrefix(name, "LC_")
	}), "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "SHELL=/bin/sh")
}
