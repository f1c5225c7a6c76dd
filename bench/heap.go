//go:build linux

package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"time"

	"github.com/jail/jail/sandbox"
)

func init() {
	measures["heap"] = measureHeap
	roles["host"] = host
}

// measureHeap shows whether a launch copies the host's page tables, as a fork would.
func measureHeap(w *world) ([]comparison, error) {
	large, err := w.startHost(1 << 30)
	if err != nil {
		return nil, err
	}
	small, err := w.startHost(0)
	if err != nil {
		return nil, err
	}
	return []comparison{{
		what: "library launch, host with a 1 GiB heap", subject: large,
		against: "small host", peer: small,
		target: 1.3,
	}}, nil
}

// startHost starts a [host], and returns the trial that has it launch one jail.
func (w *world) startHost(heap int) (trial, error) {
	ask, err := w.converse(w.command(w.role("host", strconv.Itoa(heap))...))
	if err != nil {
		return nil, err
	}
	return ask(""), nil
}

// host holds a heap of args[0] bytes. For each line of input it runs a jail and
// prints the nanoseconds that this took.
func host(args []string) error {
	size, err := strconv.Atoi(args[0])
	if err != nil {
		return err
	}
	heap := make([]byte, size)
	defer runtime.KeepAlive(heap)
	for i := 0; i < size; i += os.Getpagesize() {
		heap[i] = 1
	}
	policy := sandbox.Policy{ReadWrite: []string{"."}}
	requests := bufio.NewScanner(os.Stdin)
	for requests.Scan() {
		start := time.Now()
		if err := policy.Command(context.Background(), "/bin/true").Run(); err != nil {
			return err
		}
		fmt.Println(time.Since(start).Nanoseconds())
	}
	return requests.Err()
}
