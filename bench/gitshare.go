//go:build linux

package main

func init() { measures["worktree"] = measureWorktree }

// measureWorktree runs /bin/true in a linked worktree, which needs a private view
// of the shared folder, and in the main checkout, which does not.
func measureWorktree(w *world) ([]comparison, error) {
	const script = `git init -q; git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m first
		git worktree add -q ../linked
		seq 5000 | sed 's|.*|create refs/heads/b& HEAD|' | git update-ref --stdin; git pack-refs --all`
	if _, err := w.output("sh", "-ec", script); err != nil {
		return nil, err
	}
	return []comparison{{
		what:    "start in a linked worktree, 5,000 refs",
		subject: w.startIn(w.root + "/linked"),
		against: "the main checkout",
		peer:    w.startIn(w.project),
		target:  1.5,
	}}, nil
}
