//go:build linux

package secrets_test

import (
	"os"
	"strings"
	"testing"

	"github.com/jail/jail/internal/jailtest"
	"github.com/jail/jail/sandbox"
)

func TestValueStaysOutOnceTheHostUnsetsIt(t *testing.T) {
	t.Setenv("HOME", jailtest.New(t).Home)
	t.Setenv("KEY", value)
	t.Setenv("LONGER", value+"-and-more")
	t.Setenv("COPY", value+"-and-more")
	j, err := sandbox.Policy{Secrets: []string{"KEY@api.test", "LONGER@api.test"}, Env: []string{"COPY"}}.Open(t.Context())
	jailtest.Must(t, err)
	defer j.Close()
	jailtest.Must(t, os.Unsetenv("KEY"))
	jailtest.Must(t, os.Unsetenv("LONGER"))
	if out, err := j.Command(t.Context(), "sh", "-c", `echo "$COPY"; [ "$COPY" = "$LONGER" ]`).Output(); err != nil {
		t.Errorf("COPY is %q: %v", out, err)
	}
	if err := j.Command(t.Context(), "true", value).Run(); err == nil || !strings.Contains(err.Error(), "an argument holds") {
		t.Errorf("with the value in an argument: %v", err)
	}
}
