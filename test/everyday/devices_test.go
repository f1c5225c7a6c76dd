//go:build linux

package everyday

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/jail/jail/internal/jailtest"
)

func TestMultiprocessing(t *testing.T) {
	w := newWorld(t, "python3")
	w.Write("pool.py", `import multiprocessing
from multiprocessing.shared_memory import SharedMemory
def last(name):
    memory = SharedMemory(name)
    value = memory.buf[-1]
    memory.close()
    return value
if __name__ == "__main__":
    memory = SharedMemory(create=True, size=128 << 20)
    for at in range(0, memory.size, 1 << 20):
        memory.buf[at:at + (1 << 20)] = b"\7" * (1 << 20)
    for method in "fork", "spawn", "forkserver":
        with multiprocessing.get_context(method).Pool(2) as pool:
            print(sum(pool.map(last, [memory.name] * 3)))
    memory.close()
    memory.unlink()
`)
	w.alike("python3 pool.py", "21\n21\n21\n")
}

func TestSharedMemoryIsPrivate(t *testing.T) {
	w := newWorld(t)
	file := "/dev/shm/" + filepath.Base(w.Root)
	cmd := w.Command(w.jailed(nil, "sh", "-ec", "touch "+file+"; echo made; cat")...)
	_, release := w.start(cmd)
	if w.Exists(file) {
		t.Errorf("the host gained %s", file)
	}
	release()
	w.finish(cmd)
	w.control("touch " + file + "; rm " + file)
}

func TestReopeningStreams(t *testing.T) {
	w := newWorld(t, "bash")
	script := []string{"bash", "-ec", "echo a; echo b >>/dev/stdout; cat <(echo c); echo d >>/dev/stderr; echo e >>/dev/fd/1"}
	const want = "a\nb\nc\nd\ne\n"
	for _, argv := range [][]string{script, w.jailed(nil, script...)} {
		// The user's own shell makes the pipe and the file, so that the user owns them.
		redirected := func(how string) []string { return append([]string{"sh", "-ec", how, "sh"}, argv...) }
		w.prints(w.Run(redirected(`"$@" 2>&1 | cat`)...), want)
		w.prints(w.Run(redirected(`"$@" >>../outside/log 2>&1; cat ../outside/log; rm ../outside/log`)...), want)

		cmd := w.Command(argv...)
		terminal := w.Terminal(cmd)
		if status := jailtest.Wait(t, cmd); status != 0 {
			t.Fatalf("%q: status %d on a terminal:\n%s", argv, status, terminal.Output())
		}
		terminal.WaitFor(want)
	}
}

func TestReopeningInput(t *testing.T) {
	w := newWorld(t)
	w.Write(w.Outside+"/input", "text")
	for _, argv := range [][]string{{"cat", "/dev/stdin"}, w.jailed(nil, "cat", "/dev/stdin")} {
		for _, how := range []string{`"$@" <../outside/input`, `cat ../outside/input | "$@"`} {
			w.prints(w.Run(append([]string{"sh", "-ec", how, "sh"}, argv...)...), "text")
		}
	}
}

func TestOutputFileOpensNothingBesideIt(t *testing.T) {
	w := newWorld(t)
	log, err := os.OpenFile(w.Write(w.Outside+"/log", ""), os.O_WRONLY|os.O_APPEND, 0)
	jailtest.Must(t, err)
	defer func() { jailtest.Must(t, log.Close()) }()
	const beside = "touch ../outside/beside"
	cmd := w.Command(w.jailed([]string{"--ro", w.Outside}, "sh", "-c", "echo b >>/dev/stdout; "+beside)...)
	cmd.Stdout = log
	w.says(jailtest.Run(t, cmd), 1, "beside")
	if got := w.Read(log.Name()); got != "b\n" || w.Exists("../outside/beside") {
		t.Errorf("the log holds %q, or has a neighbour", got)
	}
	w.control(beside)
}

func TestDeviceFlag(t *testing.T) {
	w := newWorld(t, "unshare", "mount")
	arrange := "mount --bind /dev/zero " + w.Write(w.Outside+"/device", "")
	w.Symlink("device", w.Outside+"/by-id")
	for _, device := range []string{w.Outside + "/device", w.Outside + "/by-id", "/dev/zero"} {
		use := []string{"sh", "-ec", "echo x >" + device + "; head -c 2 " + device}
		w.prints(w.withMounts(arrange, use...), "\x00\x00")
		w.prints(w.withMounts(arrange, w.jailed([]string{"--dev", device}, use...)...), "\x00\x00")
		w.says(w.withMounts(arrange, w.jailed([]string{"--rw", device}, use...)...), 125, "hint:", "--dev")
	}
	w.says(w.sh("true", "--dev", w.Write("plain", "")), 125, "device")
}
