package main

// static int one(void) { return 1; }
import "C"

func init() {
	if C.one() == 1 {
		linkage = "cgo"
	}
}
