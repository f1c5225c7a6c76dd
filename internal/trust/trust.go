// Package trust remembers which projects' policy files a user has approved.
package trust

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

const version = 1

// A Record is all that gives a policy file its meaning.
type Record struct {
	Version int    `json:"version"`
	Policy  string `json:"policy"`
	// Files has the SHA-256 of the policy file and of each that it reads.
	Files map[string]string `json:"files"`
	// Links has the target of each path in them that leads through a link.
	Links map[string]string `json:"links"`
}

// New returns an empty record for the policy file at an absolute path.
func New(policy string) *Record {
	return &Record{Version: version, Policy: policy, Files: map[string]string{}, Links: map[string]string{}}
}

// AddFile notes a file's content.
func (r *Record) AddFile(name string, data []byte) { r.Files[text(name)] = digest(data) }

// AddLink notes where a path leads.
func (r *Record) AddLink(name, target string) { r.Links[text(name)] = text(target) }

// text keeps a name that is not UTF-8 from being changed by JSON.
func text(name string) string {
	if string([]rune(name)) == name {
		return name
	}
	return fmt.Sprintf("%q", name)
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

func (r *Record) place(state string) string {
	return filepath.Join(state, "trust", digest([]byte(r.Policy))+".json")
}

// Check returns why the record is not the approved one, or "" if it is.
func (r *Record) Check(state string) (why string, err error) {
	data, err := os.ReadFile(r.place(state))
	if errors.Is(err, fs.ErrNotExist) {
		return "you have not approved it", nil
	} else if err != nil {
		return "", err
	}
	var approved Record
	if err := json.Unmarshal(data, &approved); err != nil {
		return "the record of your approval is damaged", nil //nolint:nilerr // approving again mends it
	}
	if approved.Version > version {
		return "it was approved with a newer jail", nil
	}
	if name := differing(approved.Files, r.Files); name != "" {
		return name + " has changed since you approved it", nil
	}
	if name := differing(approved.Links, r.Links); name != "" {
		return name + " leads elsewhere than when you approved it", nil
	}
	return "", nil
}

func differing(a, b map[string]string) string {
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(b)), slices.Sorted(maps.Keys(a))) {
		if a[name] != b[name] {
			return name
		}
	}
	return ""
}

// Approve stores the record, in place of any earlier one for that policy file.
func (r *Record) Approve(state string) error {
	name := r.place(state)
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(filepath.Dir(name), ".new-")
	if err != nil {
		return err
	}
	if err = errors.Join(json.NewEncoder(f).Encode(r), f.Close()); err == nil {
		if err = os.Rename(f.Name(), name); err == nil {
			return nil
		}
	}
	return errors.Join(err, os.Remove(f.Name()))
}

// Revoke forgets any approval of that policy file.
func (r *Record) Revoke(state string) error {
	if err := os.Remove(r.place(state)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
