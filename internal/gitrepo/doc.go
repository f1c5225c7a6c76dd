// Package gitrepo finds out what the repository guarantee needs to know, by
// reading git's files. It never runs git, and decides nothing about mounts.
//
// [Find] locates a repository. Before a run, [Repository.Guard] lists what
// must be read-only; after it, [Guard.Check] sets aside what could not be.
// [Identity] and [Repository.Shield] generate git's settings inside the jail.
//
// Every file in a repository may have been written by an earlier run, so no
// read blocks or is unbounded, and no pointer is believed on its own word.
package gitrepo
