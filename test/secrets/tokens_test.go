//go:build linux

package secrets_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/jail/jail/internal/jailtest"
	"github.com/jail/jail/internal/jailtest/testnet"
)

// model charges 100 tokens for each request.
func model(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	switch r.URL.Path {
	case "/v1/messages":
		fmt.Fprint(w, `{"type":"message","usage":{"input_tokens":60,"output_tokens":40}}`)
	case "/v1/responses":
		fmt.Fprint(w, "event: response.completed\ndata: "+`{"response":{"usage":{"input_tokens":60,"output_tokens":40,"total_tokens":100}}}`+"\n\n")
	case "/v1/chat/completions":
		// This is more than the buffers on the way can hold for a client that has left.
		for range 2000 {
			fmt.Fprint(w, `data: {"choices":[{"delta":{"content":"`+strings.Repeat("x", 4000)+`"}}]}`+"\n\n")
		}
		if strings.Contains(string(body), `"include_usage":true`) {
			fmt.Fprint(w, `data: {"choices":[],"usage":{"total_tokens":100}}`+"\n\n")
		}
	}
}

func TestMaxTokens(t *testing.T) {
	jailtest.Need(t, "curl")
	const ask = `ask() { curl -s -d '{"stream":true}' -H "X-Key: $KEY" https://api.test/v1/"$@"; }; status() { ask $1 -o /dev/null -w '%{http_code} '; }; `
	testnet.Run(t, func(t *testing.T, n *testnet.Net) {
		serve(n, model)
		jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
			const flags = "--secret KEY@api.test --max-tokens 350 --report r.json"
			r := script(t, equip(w, n), flags, ask+`status messages; status responses; status chat/completions
				ask chat/completions | head -c 5; status messages; status responses; ask messages -f`)
			if r.Stdout != "200 200 200 data:402 402 " || r.Status != 22 || strings.Count(r.Stderr, "400 tokens are spent") != 1 ||
				!strings.Contains(w.Read("r.json"), `"max-tokens"`) || !strings.Contains(r.Stderr, "the command reached --max-tokens 350") {
				t.Errorf("%v\n%s", r, w.Read("r.json"))
			}
			// The limit is named only if it can be why a command failed.
			for _, text := range []string{"ask messages; exit 1", "ask messages; ask messages"} {
				if r := script(t, w, "--secret KEY@api.test --max-tokens 1", ask+text); strings.Contains(r.Stderr, "reached") {
					t.Error(r)
				}
			}
		})
	})
}
