package sandbox

import (
	"errors"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/jail/jail/internal/gitrepo"
	"github.com/jail/jail/internal/preset"
	"github.com/jail/jail/internal/view"
)

// gitPreset allows the remotes of the repository in which commands start.
func (pl *plan) gitPreset() (*preset.Settings, error) {
	const byHand = "check `git remote -v`, and name the hosts with --allow-net HOST"
	repo := pl.repositoryOf(pl.view.Resolve(pl.dir).Path)
	if repo == nil && pl.cwd != "" {
		repo, _ = gitrepo.Find(pl.cwd) // one that cannot be read is none
	}
	if repo == nil {
		return nil, &preset.Error{Why: "the command does not start in a git repository", Hint: "to clone one, name its host with --allow-net HOST"}
	}
	if why := pl.doubtRemotes(repo); why != "" {
		return nil, &preset.Error{Why: why, Hint: byHand}
	}
	var ignored []string
	urls, rewrites, err := repo.Remotes(pl.gitEnvironment(), func(file string) bool {
		if pl.couldWrite(file) && exists(file) {
			ignored = append(ignored, file)
		}
		return !pl.couldWrite(file)
	})
	if err != nil {
		return nil, &preset.Error{Why: err.Error(), Hint: "git config --list shows what is wrong"}
	}
	settings, err := preset.Remotes(urls)
	if err != nil {
		return nil, err
	}
	settings.Ignored, settings.Withheld = ignored, nil
	present := slices.DeleteFunc(slices.Clone(pl.env), func(variable string) bool {
		return !strings.HasPrefix(variable, "GIT_CONFIG_") || strings.HasPrefix(variable, "GIT_CONFIG_SYSTEM=")
	})
	settings.Variables, err = gitrepo.JoinSettings(present, rewrites)
	return settings, err
}

// doubtRemotes says why a command could have chosen a repository's remotes, if
// it could. The config of a repository that was there before a run is read-only
// in it, so what is left is a repository that a command made.
func (pl *plan) doubtRemotes(repo *gitrepo.Repository) string {
	dir, config := repo.CommonDir, repo.CommonDir+"/config"
	switch {
	case gitrepo.Marked(dir):
		return "a jailed command made the repository in " + dir + ", as a comment in its config says"
	case !pl.couldWrite(config):
		return ""
	case pl.view.Lookup(config).Access == view.Writable || !pl.policy.uses(LayerNamespaces):
		return "a command can write " + config
	case pl.writable(path.Dir(path.Dir(dir))) || !gitrepo.Markable(dir):
		return "a command could have made the repository in " + dir
	}
	return ""
}

// markNewRepositories marks the repositories that a command made at the top of
// a grant, or in a new folder there, as `git init` and `git clone` do. Once one
// is itself granted, nothing else would tell it from the user's.
func (pl *plan) markNewRepositories() error {
	var errs []error
	for _, g := range pl.grants {
		if g.access != view.Writable || !g.Mode.IsDir() || pl.view.Lookup(g.Path).Layer != "" {
			continue
		}
		if !slices.Contains(g.names, ".git") {
			errs = append(errs, gitrepo.MarkCreated(g.Path))
		}
		before := slices.Sorted(slices.Values(g.names))
		entries, _ := os.ReadDir(g.Path) // the command may have made it unreadable
		for _, e := range entries {
			if _, known := slices.BinarySearch(before, e.Name()); !known && e.IsDir() {
				errs = append(errs, gitrepo.MarkCreated(g.Path+"/"+e.Name()))
			}
		}
	}
	return errors.Join(errs...)
}
