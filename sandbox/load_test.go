//go:build linux

package sandbox_test

import (
	"errors"
	"reflect"
	"testing"

	"github.com/jail/jail/internal/jailtest"
	"github.com/jail/jail/sandbox"
)

func TestLoadLeavesThePolicyAloneOnAnError(t *testing.T) {
	w := jailtest.New(t)
	policy := sandbox.Policy{ReadOnly: []string{"a"}}
	err := policy.Load(w.Write("p.toml", "ro = 'b'\nnet = 'host'\ntimeout = 'soon'"))
	if _, ok := errors.AsType[*sandbox.SetupError](err); !ok || !reflect.DeepEqual(policy, sandbox.Policy{ReadOnly: []string{"a"}}) {
		t.Errorf("the error is %v, and the policy %+v", err, policy)
	}
}

func TestLoadSharesNoRoomWithOtherCopies(t *testing.T) {
	var policy sandbox.Policy
	lists := map[string]reflect.Value{}
	for field, value := range reflect.ValueOf(&policy).Elem().Fields() {
		if field.IsExported() && value.Kind() == reflect.Slice {
			value.Grow(8)
			lists[field.Name] = value
		}
	}
	jailtest.Must(t, policy.Load("/dev/null"))
	for name, list := range lists {
		if list.Cap() > 0 {
			t.Errorf("a file's values for %s would overwrite those of another copy", name)
		}
	}
}

func TestLoadProjectTakesWhatWasShown(t *testing.T) {
	w := jailtest.New(t)
	t.Setenv("XDG_STATE_HOME", w.Outside)
	var policy sandbox.Policy
	jailtest.Must(t, policy.LoadProject(w.Project))

	w.Write("jail.toml", "rw = '.'")
	project, err := sandbox.FindProject(w.Project)
	jailtest.Must(t, err)
	w.Write("jail.toml", "net = 'host'") // while the user reads the grants
	jailtest.Must(t, project.Trust())
	if err := policy.LoadProject(w.Project); !errors.Is(err, sandbox.ErrUntrusted) || policy.Network != "" {
		t.Errorf("the error is %v, and the policy %+v", err, policy)
	}

	w.Write("jail.toml", "rw = '.'")
	if err := policy.LoadProject(w.Project); err != nil || !reflect.DeepEqual(policy.ReadWrite, []string{w.Project}) {
		t.Errorf("the error is %v, and the policy %+v", err, policy)
	}
	jailtest.Must(t, sandbox.DistrustProject(w.Project))
	if err := policy.LoadProject(w.Project); !errors.Is(err, sandbox.ErrUntrusted) {
		t.Errorf("with the approval taken back, the error is %v", err)
	}
}
