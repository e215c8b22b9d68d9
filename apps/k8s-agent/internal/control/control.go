// SPDX-License-Identifier: BSD-3-Clause

// Package control is a client of the switch's control socket. lib/control/socket.h has the protocol.
package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"time"
)

// Starting a NIC can keep the switch busy for seconds.
const timeout = 30 * time.Second

// ErrDown is wrapped by each error that is not the switch's own answer.
var ErrDown = errors.New("the node's vecnet switch is down")

// Refusal is an error with which the switch has answered.
type Refusal struct {
	Text string `json:"error"`
	Code string `json:"code"`
}

func (r *Refusal) Error() string { return r.Text }

// Port is the part of an entry of "port list" that the agent reads.
type Port struct {
	Name     string            `json:"name"`
	Label    string            `json:"label"`
	Link     string            `json:"link"`
	State    string            `json:"state"`
	WaitsFor string            `json:"waits_for"`
	MTU      int               `json:"mtu"`
	VLAN     int               `json:"vlan"`
	Trunk    string            `json:"trunk"`
	Uplink   bool              `json:"uplink"`
	Underlay bool              `json:"underlay"`
	Keys     map[string]string `json:"keys"`
	Kernel   *KernelPort       `json:"kni"`
}

// KernelPort marks the port that leads to the node's own kernel.
type KernelPort struct {
	Name string `json:"name"`
}

// Client talks to the switch that listens on Socket.
type Client struct {
	Socket string
}

// Ports lists the switch's ports.
func (c Client) Ports(ctx context.Context) ([]Port, error) {
	var list struct {
		Ports []Port `json:"ports"`
	}
	answer, err := c.ask(ctx, "port list", nil)
	if err == nil {
		err = json.Unmarshal(answer, &list)
	}
	return list.Ports, err
}

// Do runs a command, such as "port add", whose answer does not matter.
func (c Client) Do(ctx context.Context, command string, arguments ...string) error {
	_, err := c.ask(ctx, command, arguments)
	return err
}

func (c Client) ask(ctx context.Context, command string, arguments []string) (json.RawMessage, error) {
	answer, err := c.exchange(ctx, map[string]any{
		"command":   command,
		"arguments": append([]string{}, arguments...),
	})
	if err != nil {
		return nil, fmt.Errorf("%w (%w): see its pod, vecnet-switch", ErrDown, err)
	}
	var refusal Refusal
	if json.Unmarshal(answer, &refusal) == nil && refusal.Text != "" {
		return nil, &refusal
	}
	return answer, nil
}

func (c Client) exchange(ctx context.Context, request any) (json.RawMessage, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, "unix", c.Socket)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()

	if err := json.NewEncoder(conn).Encode(request); err != nil {
		return nil, err
	}
	if err := conn.(*net.UnixConn).CloseWrite(); err != nil {
		return nil, err
	}
	var answer json.RawMessage
	err = json.NewDecoder(conn).Decode(&answer)
	return answer, err
}
