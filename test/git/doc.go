// Package git tests, through the jail program, checkouts whose git data lies
// outside the grant.
package git
