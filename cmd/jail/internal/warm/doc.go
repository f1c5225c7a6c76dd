// Package warm lets other processes of one user run commands in a
// [sandbox.Jail].
//
// A holder is a detached process that keeps one jail open, and listens on a
// socket that bears the jail's name. Each connection carries one request. A
// command's streams travel as descriptors, so its data passes through no socket,
// and the end of the connection is the end of the command.
package warm
