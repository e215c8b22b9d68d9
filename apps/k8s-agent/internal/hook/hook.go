// SPDX-License-Identifier: BSD-3-Clause

// Package hook is what the container runtime runs, as root on the node, before a container starts.
// An error keeps the container from starting, and shows as an event of its pod.
package hook

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"

	"vecnet/k8s-agent/internal/control"
	"vecnet/k8s-agent/internal/node"
)

const pollEvery = 20 * time.Millisecond

// holder is the network namespace of the pod that has an attachment.
type holder struct {
	Path  string `json:"path"`
	Inode uint64 `json:"inode"`
}

func inodeOf(path string) uint64 {
	var status unix.Stat_t
	if unix.Stat(path, &status) != nil {
		return 0
	}
	return status.Ino
}

// holderOf prefers the path of the pod's sandbox, which outlasts each container.
func holderOf(state specs.State) (holder, error) {
	var spec specs.Spec
	text, err := os.ReadFile(filepath.Join(state.Bundle, "config.json"))
	if err == nil {
		err = json.Unmarshal(text, &spec)
	}
	if err != nil || spec.Linux == nil {
		return holder{}, fmt.Errorf("cannot read the container's bundle: %w", err)
	}
	path := fmt.Sprintf("/proc/%d/ns/net", state.Pid)
	for _, namespace := range spec.Linux.Namespaces {
		if namespace.Type == specs.NetworkNamespace && namespace.Path != "" {
			path = namespace.Path
		}
	}
	return holder{path, inodeOf(path)}, nil
}

// hold notes who has the attachment, unless another pod that shares its claim does.
func hold(file *os.File, own holder) error {
	var last holder
	if json.NewDecoder(file).Decode(&last) == nil && last.Inode != own.Inode && last.Inode == inodeOf(last.Path) {
		return errors.New("another pod has this port: give each pod a claim of its own, from a ResourceClaimTemplate")
	}
	text, err := json.Marshal(own)
	if err == nil {
		// It is never empty meanwhile, which the agent would take for a hook that has not run.
		_, err = file.WriteAt(text, 0)
	}
	return errors.Join(err, file.Truncate(int64(len(text))))
}

// Run gives the container its attachment, and returns once the switch serves that.
func Run(ctx context.Context, client control.Client, a node.Attachment, holderPath string, state specs.State) error {
	own, err := holderOf(state)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(holderPath, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := unix.Flock(int(file.Fd()), unix.LOCK_EX); err != nil {
		return err
	}
	if err := hold(file, own); err != nil {
		return err
	}
	if a.IsKernel() {
		if err := plug(a, own.Path); err != nil {
			return fmt.Errorf("cannot make the interface: %w", err)
		}
	}

	for {
		err := checkPort(context.WithoutCancel(ctx), client, a)
		if err == nil || ctx.Err() != nil {
			return err
		}
		time.Sleep(pollEvery)
	}
}

func checkPort(ctx context.Context, client control.Client, a node.Attachment) error {
	list, err := client.Ports(ctx)
	if err != nil {
		return err
	}
	at := slices.IndexFunc(list, func(port control.Port) bool { return port.Name == a.Port() })
	switch {
	case at < 0:
		return errors.New("the switch does not have its port: see the log of the node's pod vecnet-agent")
	case list[at].State == "waiting":
		return fmt.Errorf("the switch's port is waiting: %s", list[at].WaitsFor)
	case list[at].State == "active" && a.IsKernel() && list[at].Link != "up":
		return errors.New("the switch's port has no carrier")
	}
	return nil
}
