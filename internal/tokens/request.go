package tokens

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"path"
	"strings"
)

// An api is the kind of endpoint that a request is for.
type api int

const (
	otherAPI api = iota
	batchAPI
	messagesAPI
	completionsAPI
	responsesAPI
)

// generates reports whether a reply costs tokens even if it does not say so.
func (a api) generates() bool { return a >= messagesAPI }

// apiOf goes by the end of the path, since gateways put their own start before it.
func apiOf(r *http.Request) api {
	name := strings.ToLower(path.Clean("/" + r.URL.Path))
	switch {
	case r.Method != http.MethodPost:
		return otherAPI
	case strings.HasSuffix(name, "/v1/batches"), strings.HasSuffix(name, "/v1/messages/batches"):
		return batchAPI
	case strings.HasSuffix(name, "/v1/messages"):
		return messagesAPI
	case strings.HasSuffix(name, "/completions"):
		return completionsAPI
	case strings.HasSuffix(name, "/responses"):
		return responsesAPI
	}
	return otherAPI
}

// An object keeps a JSON object's members as they were spelled. Unlike a struct,
// it tells "stream" from "Stream", as the hosts do.
type object map[string]json.RawMessage

// parseObject returns an empty object for anything else.
func parseObject(text []byte) (o object) {
	if json.Unmarshal(text, &o) != nil || o == nil {
		return object{}
	}
	return o
}

func (o object) isTrue(name string) bool { return string(o[name]) == "true" }

func (o object) text() []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(o) // its members have been parsed
	return out.Bytes()
}

func inBackground(body []byte) bool { return parseObject(body).isTrue("background") }

// askForUsage changes a request for a streamed completion, which otherwise
// reports none, and says whether it had to.
func askForUsage(body []byte) ([]byte, bool) {
	request := parseObject(body)
	options := parseObject(request["stream_options"])
	if !request.isTrue("stream") || options.isTrue("include_usage") {
		return body, false
	}
	options["include_usage"] = json.RawMessage("true")
	request["stream_options"] = options.text()
	return request.text(), true
}

// withoutUsageChunk drops the chunk that [askForUsage] brings about. It has no
// choices, and a client that does not expect it fails on choices[0].
func withoutUsageChunk(body io.ReadCloser) io.ReadCloser {
	return &chunkFilter{Closer: body, lines: bufio.NewReaderSize(body, 16<<10)}
}

type chunkFilter struct {
	io.Closer
	lines   *bufio.Reader
	line    []byte // what is left to pass on
	long    bool   // the last read ended within a line
	dropped bool   // the last line was dropped, so its event's blank line goes too
	err     error
}

func (f *chunkFilter) Read(p []byte) (int, error) {
	for len(f.line) == 0 {
		if f.err != nil {
			return 0, f.err
		}
		f.line, f.err = f.lines.ReadSlice('\n')
		whole := !f.long
		if f.long = errors.Is(f.err, bufio.ErrBufferFull); f.long {
			f.err = nil
		}
		blank := f.dropped && len(bytes.TrimSpace(f.line)) == 0
		if f.dropped = whole && isUsageChunk(f.line); f.dropped || blank {
			f.line = nil
		}
	}
	n := copy(p, f.line)
	f.line = f.line[n:]
	return n, nil
}

func isUsageChunk(line []byte) bool {
	data, ok := bytes.CutPrefix(line, []byte("data:"))
	if !ok || !bytes.Contains(data, []byte(`_tokens"`)) {
		return false
	}
	var chunk struct {
		Choices []struct{}
		Usage   *usage
	}
	return json.Unmarshal(data, &chunk) == nil && chunk.Usage != nil && len(chunk.Choices) == 0
}
