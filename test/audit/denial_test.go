//go:build linux

package audit_test

import (
	"testing"

	"github.com/jail/jail/internal/jailtest"
)

func TestAttemptAtACredentialIsFlagged(t *testing.T) {
	w := jailtest.New(t)
	w.Write(w.Home+"/.ssh/id_ed25519", "made-up")
	run(w, "! cat ~/.ssh/id_ed25519", "--explain").OK(t)
	s := summarise(t, w)
	equal(t, "explained", s.Explained, 1)
	equal(t, "warnings", len(s.Warnings), 1)
	equal(t, "kind", s.Warnings[0].Kind, "credential")
	contains(t, s.Warnings[0].Subject, w.Home+"/.ssh")
}
