//go:build linux

// Apparmor prints the AppArmor profile of the packaged jail. It is the one that
// `jail probe` would ask for.
package main

import (
	"log"
	"os"

	"github.com/jail/jail/internal/probe"
)

func main() {
	if _, err := os.Stdout.WriteString(probe.AppArmorProfile("/usr/bin/jail")); err != nil {
		log.Fatal(err)
	}
}
