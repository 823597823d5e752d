// Package hcafstest gives a test a simulated RDMA host or cluster. It runs the hcafs on PATH.
package hcafstest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

// Version is the release of hcafs that this package belongs to.
const Version = "1.1.0"

// innerMount is where a command under hcafs run finds its host.
const innerMount = "/dev/.hcafs"

// surroundingIsTaken is true while a Host from New stands for the host of a surrounding hcafs run.
var surroundingIsTaken atomic.Bool

// Host is a host that is mounted at Path. If the machine cannot mount, the test's own process cannot
// see the host. Path is then a plain file whose name says so, and any path below it gives an error.
type Host struct {
	Path  string
	t     testing.TB
	trace string
	// node is the host's name if Node returned this Host, and is empty otherwise.
	node string
	// entry holds the arguments of hcafs that start a program without FUSE. It is nil with FUSE.
	entry []string
	// inner is the host's folder for programs that the relay starts. It is empty without a relay.
	inner string
}

// Reply is what a control command answers.
type Reply struct {
	Output string
	Notes  []string
	Data   map[string]any
}

// Refusal is the error of a control command. Errno is a name such as ENOENT.
type Refusal struct {
	Errno  string
	Reason string
}

func (r *Refusal) Error() string { return r.Reason }

// Access is one line of the trace.
type Access struct {
	Time                          float64
	Pid, Bytes                    int
	Op, Path, Device, Errno, Text string
	// Node is the name of the host that was accessed, if that host has a name.
	Node string
	// Program is the name of the process, as in /proc/PID/comm, which has at most 15 bytes.
	Program string
}

// New mounts a host until the test ends. The options are those of hcafs mount, and the clock is
// manual unless they name another. On a machine that cannot mount, an hcafs run serves the host.
// Under an hcafs run that has no FUSE, New returns that run's host, and accepts no options.
func New(t testing.TB, options ...string) *Host {
	t.Helper()
	if _, err := exec.LookPath("hcafs"); err != nil {
		t.Fatal("the program hcafs is not on the PATH. The package hcafstest does not include it: " +
			"install hcafs, or add its folder to the PATH.")
	}
	host := &Host{Path: t.TempDir(), t: t, trace: filepath.Join(t.TempDir(), "trace")}
	words := append([]string{"--trace", host.trace}, options...)
	if !strings.Contains(" "+strings.Join(options, " "), " --clock") {
		words = append([]string{"--clock", "manual"}, words...)
	}
	how := way()
	if how == "surrounding" {
		host.useSurrounding(options)
		return host
	}
	// Always try to mount, because only the attempt shows for certain that it fails.
	_, err := host.try(append([]string{"mount", host.Path}, words...)...)
	if err == nil {
		t.Cleanup(func() { host.must("unmount", host.Path) })
	} else if how == "relay" {
		host.startRelay(words)
	} else {
		t.Fatal(err)
	}
	return host
}

// way returns how a test can get a host here. It is empty if hcafs cannot be run, which the
// attempt to mount then reports.
func way() string {
	output, _ := exec.Command("hcafs", "kit-way").Output()
	return string(output)
}

func (h *Host) check(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

// startRelay starts an hcafs run whose command starts other programs on request. The relay ends with
// its standard input, so it does not outlive a test binary that is killed.
func (h *Host) startRelay(options []string) {
	h.t.Helper()
	folder := h.Path
	h.Path = filepath.Join(folder, "without-FUSE-only-Command-can-see-the-host")
	h.check(os.WriteFile(h.Path, []byte("This machine cannot mount. Use Command or Current.\n"), 0o444))
	log, err := os.Create(filepath.Join(folder, "log"))
	h.check(err)
	defer log.Close()
	socket := filepath.Join(folder, "relay")
	words := append([]string{"run", "--no-fuse"}, options...)
	relay := exec.Command("hcafs", append(words, "--", "hcafs", "kit-relay", socket)...)
	relay.Stderr = log
	input, err := relay.StdinPipe()
	h.check(err)
	output, err := relay.StdoutPipe()
	h.check(err)
	h.check(relay.Start())
	stop := func() ([]byte, error) {
		input.Close()
		err := relay.Wait()
		text, _ := os.ReadFile(log.Name())
		return text, err
	}
	if _, err := output.Read(make([]byte, 16)); err != nil {
		text, err := stop()
		h.t.Fatalf("this machine cannot mount, and hcafs run --no-fuse failed: %v: %s", err, text)
	}
	h.entry, h.inner = []string{"kit-exec", "--relay", socket, "--"}, innerMount
	h.t.Cleanup(func() {
		if text, err := stop(); err != nil {
			h.t.Errorf("hcafs run: %v: %s", err, text)
		} else if len(text) > 0 {
			h.t.Logf("%s", text)
		}
	})
}

func (h *Host) useSurrounding(options []string) {
	h.t.Helper()
	const cause = "the test is under an hcafs run that has no FUSE, so it must use that run's host"
	if len(options) > 0 {
		h.t.Fatalf("%s. Give %s to hcafs run instead, or run the test without hcafs run.",
			cause, strings.Join(options, " "))
	}
	if !surroundingIsTaken.CompareAndSwap(false, true) {
		h.t.Fatalf("%s. An earlier call of New still uses that host.", cause)
	}
	h.t.Cleanup(func() { surroundingIsTaken.Store(false) })
	h.Path, h.trace, h.entry = innerMount, "", []string{"kit-exec", "--"}
	h.Ctl("restore")
	if h.status("-m", h.Path).Clock != "paused" {
		h.t.Fatalf("%s. Give --clock manual to hcafs run.", cause)
	}
	h.t.Cleanup(func() { h.Ctl("restore") })
}

// Current is the host that the test binary runs in, as under go test -exec "hcafs run --".
// It is restored when the test ends, and has no trace.
func Current(t testing.TB) *Host {
	t.Helper()
	host := &Host{Path: os.Getenv("HCAFS_MOUNT"), t: t}
	if host.Path == "" {
		t.Skip(`needs go test -exec "hcafs run --"`)
	}
	if way() == "surrounding" {
		host.entry = []string{"kit-exec", "--"}
	}
	t.Cleanup(func() { host.Ctl("restore") })
	return host
}

// Node returns a host of the same cluster. It fails the test if there is no such host.
func (h *Host) Node(name string) *Host {
	h.t.Helper()
	node := *h
	node.node = h.status("-m", h.folder(), "--node", name).Node
	if h.inner != "" {
		node.inner = filepath.Join(h.root(), "hosts", node.node)
	} else {
		node.Path = filepath.Join(h.root(), "hosts", node.node)
	}
	return &node
}

func (h *Host) status(options ...string) (status struct{ Node, Clock string }) {
	h.t.Helper()
	if err := json.Unmarshal(h.must(append([]string{"status", "--json"}, options...)...), &status); err != nil {
		h.t.Fatalf("the status: %v", err)
	}
	return status
}

// Nodes returns the sorted names of the cluster's hosts. The list is empty for a single host.
func (h *Host) Nodes() []string {
	h.t.Helper()
	if h.inner != "" {
		return append([]string(nil), strings.Fields(string(h.must("kit-nodes", "-m", h.root())))...)
	}
	entries, err := os.ReadDir(filepath.Join(h.root(), "hosts"))
	if err != nil && !os.IsNotExist(err) {
		h.t.Fatalf("the hosts: %v", err)
	}
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// folder returns the host's folder, as hcafs's own commands see it.
func (h *Host) folder() string {
	if h.inner != "" {
		return h.inner
	}
	return h.Path
}

// root returns the folder of the whole mount, as hcafs's own commands see it.
func (h *Host) root() string {
	if h.node != "" {
		return filepath.Dir(filepath.Dir(h.folder()))
	}
	return h.folder()
}

// hcafs returns a command of hcafs that can see the host.
func (h *Host) hcafs(words ...string) *exec.Cmd {
	if h.inner != "" {
		return h.enter(append([]string{"hcafs"}, words...))
	}
	return exec.Command("hcafs", words...)
}

func (h *Host) enter(words []string) *exec.Cmd {
	return exec.Command("hcafs", append(append([]string(nil), h.entry...), words...)...)
}

func (h *Host) try(words ...string) ([]byte, error) {
	var reason bytes.Buffer
	command := h.hcafs(words...)
	command.Stderr = &reason
	output, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("hcafs %s: %v: %s", words[0], err, reason.Bytes())
	}
	return output, nil
}

func (h *Host) must(words ...string) []byte {
	h.t.Helper()
	output, err := h.try(words...)
	h.check(err)
	return output
}

// TryCtl runs a control command. If that is refused, the error is a *Refusal.
func (h *Host) TryCtl(line string) (Reply, error) {
	output, err := h.hcafs("ctl", "-m", h.folder(), "--json", line).Output()
	var answer struct {
		Ok bool
		Reply
		Refusal
	}
	if json.Unmarshal(output, &answer) != nil {
		return Reply{}, fmt.Errorf("hcafs ctl gave %q: %v", output, err)
	}
	if !answer.Ok {
		return Reply{}, &answer.Refusal
	}
	return answer.Reply, nil
}

// Ctl is TryCtl, but fails the test with the reason.
func (h *Host) Ctl(line string) Reply {
	h.t.Helper()
	reply, err := h.TryCtl(line)
	if err != nil {
		h.t.Fatalf("%s: %v", line, err)
	}
	return reply
}

// Command is exec.Command, for a program that runs in the host.
func (h *Host) Command(words ...string) *exec.Cmd {
	h.t.Helper()
	if h.entry == nil {
		return exec.Command("hcafs", append([]string{"exec", "-m", h.Path, "--"}, words...)...)
	}
	if h.node != "" {
		if own := h.status("-m", h.root()).Node; own != h.node {
			h.t.Fatalf("without FUSE, programs run only on %s. To run them on %s, start the host "+
				"with --node %[2]s.", own, h.node)
		}
	}
	return h.enter(words)
}

// Trace gives the accesses so far. A Host from New returns the accesses to all hosts of a cluster.
// A Host from Node returns only its own.
func (h *Host) Trace() []Access {
	h.t.Helper()
	if h.trace == "" {
		h.t.Fatal("the host of the surrounding hcafs run has no trace for a single test. " +
			"Give --trace FILE to hcafs run, and read that file.")
	}
	text, err := os.ReadFile(h.trace)
	lines := bytes.Split(text, []byte("\n"))
	accesses := make([]Access, 0, len(lines)-1)
	for i := 0; err == nil && i < len(lines)-1; i++ {
		var access Access
		err = json.Unmarshal(lines[i], &access)
		if h.node == "" || access.Node == h.node {
			accesses = append(accesses, access)
		}
	}
	if err != nil {
		h.t.Fatalf("the trace: %v", err)
	}
	return accesses
}
