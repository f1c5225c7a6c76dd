// Libhost is a program that embeds jail. It tries to create the file "mark"
// from a jail, and prints as JSON what the host lacks.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"log"
	"os"

	"github.com/jail/jail/sandbox"
)

func main() {
	err := sandbox.Policy{ReadWrite: []string{"."}}.Command(context.Background(), "touch", "mark").Run()
	if e, ok := errors.AsType[*sandbox.UnsupportedError](err); ok {
		err = json.NewEncoder(os.Stdout).Encode(map[string]string{
			"cause": string(e.Cause), "layer": string(e.Layer), "reason": e.Reason, "fix": e.Fix,
		})
	}
	if err != nil {
		log.Fatal(err)
	}
}
