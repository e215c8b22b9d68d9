// SPDX-License-Identifier: BSD-3-Clause

// Package controltest has a switch in memory, for unit tests. tests/cluster has the real one.
package controltest

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"vecnet/k8s-agent/internal/control"
)

// Switch keeps a list of ports, and a log of the commands that have changed it.
type Switch struct {
	List    []control.Port
	Log     []string
	Refusal *control.Refusal // the answer to each command, if not nil
}

// Ports is control.Client's.
func (s *Switch) Ports(context.Context) ([]control.Port, error) {
	return slices.Clone(s.List), nil
}

// Do knows "port add", "port set" and "port del".
func (s *Switch) Do(_ context.Context, command string, arguments ...string) error {
	if s.Refusal != nil {
		return s.Refusal
	}
	s.Log = append(s.Log, command+" "+strings.Join(arguments, " "))
	words := strings.Split(strings.Join(arguments, ","), ",")
	if command == "port add" {
		s.List = append(s.List, control.Port{Name: words[0], Keys: map[string]string{}})
	}
	at := slices.IndexFunc(s.List, func(port control.Port) bool { return port.Name == words[0] })
	if command == "port del" {
		s.List = slices.Delete(s.List, at, at+1)
		return nil
	}
	port, last := &s.List[at], ""
	for _, word := range words[1:] {
		if key, value, ok := strings.Cut(word, "="); ok {
			last, port.Keys[key] = key, value
		} else if key, ok := strings.CutPrefix(word, "no-"); ok {
			delete(port.Keys, key)
		} else if last == "remote" {
			port.Keys[last] += "," + word
		}
	}
	port.Label = port.Keys["label"]
	port.VLAN, _ = strconv.Atoi(port.Keys["vlan"])
	return nil
}
