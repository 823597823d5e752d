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
	"testing"
)

// Host is a host that is mounted at Path.
type Host struct {
	Path  string
	t     testing.TB
	trace string
	// node is the host's name if Node returned this Host, and is empty otherwise.
	node string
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
}

// New mounts a host until the test ends. The options are those of hcafs mount, and the clock is
// manual unless they name another.
func New(t testing.TB, options ...string) *Host {
	t.Helper()
	if _, err := exec.LookPath("hcafs"); err != nil {
		t.Fatal("the program hcafs is not on the PATH. The package hcafstest does not include it: " +
			"install hcafs, or add its folder to the PATH.")
	}
	host := &Host{Path: t.TempDir(), t: t, trace: filepath.Join(t.TempDir(), "trace")}
	if !strings.Contains(" "+strings.Join(options, " "), " --clock") {
		options = append([]string{"--clock", "manual"}, options...)
	}
	host.must(append([]string{"mount", "--trace", host.trace, host.Path}, options...)...)
	t.Cleanup(func() { host.must("unmount", host.Path) })
	return host
}

// Current is the host that the test binary runs in, as under go test -exec "hcafs run --".
// It is restored when the test ends, and has no trace.
func Current(t testing.TB) *Host {
	t.Helper()
	host := &Host{Path: os.Getenv("HCAFS_MOUNT"), t: t}
	if host.Path == "" {
		t.Skip(`needs go test -exec "hcafs run --"`)
	}
	t.Cleanup(func() { host.Ctl("restore") })
	return host
}

// Node returns a host of the same cluster. It fails the test if there is no such host.
func (h *Host) Node(name string) *Host {
	h.t.Helper()
	var status struct{ Node string }
	if err := json.Unmarshal(h.must("status", "-m", h.Path, "--node", name, "--json"), &status); err != nil {
		h.t.Fatalf("the status of %s: %v", name, err)
	}
	return &Host{Path: filepath.Join(h.hosts(), status.Node), t: h.t, trace: h.trace, node: status.Node}
}

// Nodes returns the sorted names of the cluster's hosts. The list is empty for a single host.
func (h *Host) Nodes() []string {
	h.t.Helper()
	entries, err := os.ReadDir(h.hosts())
	if err != nil && !os.IsNotExist(err) {
		h.t.Fatalf("the hosts: %v", err)
	}
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// hosts returns the folder that holds one folder for each host of the cluster.
func (h *Host) hosts() string {
	if h.node != "" {
		return filepath.Dir(h.Path)
	}
	return filepath.Join(h.Path, "hosts")
}

func (h *Host) must(words ...string) []byte {
	h.t.Helper()
	var reason bytes.Buffer
	command := exec.Command("hcafs", words...)
	command.Stderr = &reason
	output, err := command.Output()
	if err != nil {
		h.t.Fatalf("hcafs %s: %v: %s", words[0], err, reason.Bytes())
	}
	return output
}

// TryCtl runs a control command. If that is refused, the error is a *Refusal.
func (h *Host) TryCtl(line string) (Reply, error) {
	output, err := exec.Command("hcafs", "ctl", "-m", h.Path, "--json", line).Output()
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
	return exec.Command("hcafs", append([]string{"exec", "-m", h.Path, "--"}, words...)...)
}

// Trace gives the accesses so far. A Host from New returns the accesses to all hosts of a cluster.
// A Host from Node returns only its own.
func (h *Host) Trace() []Access {
	h.t.Helper()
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
