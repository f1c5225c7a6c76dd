// Package guarantees holds tests that try to break each of jail's guarantees
// from outside, with the real program on the real kernel.
//
// Every case runs as an ordinary user and, when the tests run as root, as root.
// Each first shows that its action works unconfined, so that a refusal inside
// the jail can only be the jail's doing.
//
// Apart from sh, and git for the repository's cases, they need no program but
// jail and the test binary, so they also run in a guest that has only busybox.
package guarantees
