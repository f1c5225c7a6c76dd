// Host uses the library from another module. It writes in a folder that it
// grants, and tries to in one that it shows read-only.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/jail/jail/sandbox"
)

var linkage = "pure Go"

func main() {
	policy := sandbox.Policy{ReadWrite: os.Args[1:2], ReadOnly: os.Args[2:3]}
	out, err := policy.Command(context.Background(), "sh", "-c",
		`touch "$0/made" && ! touch "$1/made" && echo "JAIL=$JAIL"`, os.Args[1], os.Args[2]).Output()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s: %s", linkage, out)
}
