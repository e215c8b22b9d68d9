// SPDX-License-Identifier: BSD-3-Clause

// Command vecnet-k8s-hook is the OCI hook that the agent's CDI files name.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/opencontainers/runtime-spec/specs-go"

	"vecnet/k8s-agent/internal/control"
	"vecnet/k8s-agent/internal/hook"
	"vecnet/k8s-agent/internal/node"
)

// Long enough for a switch to restart. After that, the kubelet backs off and tries again.
const timeout = 20 * time.Second

func run(socket, record, request, holder string) error {
	var state specs.State
	if err := json.NewDecoder(os.Stdin).Decode(&state); err != nil {
		return fmt.Errorf("cannot read the container's state: %w", err)
	}
	claim, err := node.Load(record)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	for _, attachment := range claim.Attachments {
		if attachment.Request == request {
			return hook.Run(ctx, control.Client{Socket: socket}, attachment, holder, state)
		}
	}
	return errors.New("its claim has no such request")
}

func main() {
	if len(os.Args) != 5 {
		fmt.Fprintln(os.Stderr, "A container runtime runs this as: vecnet-k8s-hook SOCKET RECORD REQUEST HOLDER")
		os.Exit(2)
	}
	if err := run(os.Args[1], os.Args[2], os.Args[3], os.Args[4]); err != nil {
		fmt.Fprintf(os.Stderr, "vecnet: %s: %v\n", os.Args[3], err)
		os.Exit(1)
	}
}
