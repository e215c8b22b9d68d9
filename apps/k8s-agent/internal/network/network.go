// SPDX-License-Identifier: BSD-3-Clause

// Package network reads the parameters with which a DeviceClass defines a network.
package network

import (
	"cmp"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"reflect"
	"regexp"
	"strings"

	"sigs.k8s.io/json"
)

// The kinds of interface that a pod can get.
const (
	Link   = "link"
	Kernel = "kernel"
)

const keys = "vlan, vni, interface, mtu, rate, floodRate, isolated, range and exclude"

var forms = map[reflect.Kind]string{
	reflect.Int: "a whole number, with no quotes", reflect.Bool: "true or false", reflect.Slice: "a list",
}

// The switch judges a rate's unit. This keeps its text from being read as further keys.
var rate = regexp.MustCompile(`^[0-9.]+ ?[A-Za-z/]+$`)

// Network is a class's parameters. Classes with the same VLAN or VNI are the same network.
type Network struct {
	VLAN      int          `json:"vlan,omitempty"`
	VNI       int          `json:"vni,omitempty"`
	Interface string       `json:"interface,omitempty"`
	MTU       int          `json:"mtu,omitempty"`
	Rate      string       `json:"rate,omitempty"`
	FloodRate string       `json:"floodRate,omitempty"`
	Isolated  bool         `json:"isolated,omitempty"`
	Range     netip.Prefix `json:"range,omitzero"`
	Exclude   []Block      `json:"exclude,omitempty"`
}

// Block is a prefix that may be written as a single address.
type Block struct {
	netip.Prefix
}

// UnmarshalText takes "192.0.2.0/28" or "192.0.2.1".
func (b *Block) UnmarshalText(text []byte) error {
	if strings.Contains(string(text), "/") {
		return b.Prefix.UnmarshalText(text)
	}
	address, err := netip.ParseAddr(string(text))
	b.Prefix = netip.PrefixFrom(address, address.BitLen())
	return err
}

// Parse reads and validates the parameters of a class, in which later ones override earlier ones.
func Parse(parameters ...[]byte) (Network, error) {
	n := Network{Interface: Link}
	for _, text := range parameters {
		unknown, err := json.UnmarshalStrict(text, &n)
		if wrong, ok := errors.AsType[*stdjson.UnmarshalTypeError](err); ok {
			return n, fmt.Errorf("%s is a %s: use %s", wrong.Field, wrong.Value, cmp.Or(forms[wrong.Type.Kind()], "text"))
		}
		if err != nil {
			return n, err
		}
		if len(unknown) > 0 {
			return n, fmt.Errorf("%w: the keys are %s", unknown[0], keys)
		}
	}
	return n, n.validate()
}

func (n Network) validate() error {
	switch {
	case (n.VLAN == 0) == (n.VNI == 0):
		return errors.New("give it either a vlan or a vni")
	case n.VLAN < 0 || n.VLAN > 4094:
		return fmt.Errorf("vlan %d: use one from 1 to 4094", n.VLAN)
	case n.VNI < 0 || n.VNI >= 1<<24:
		return fmt.Errorf("vni %d: use one from 1 to 16777215", n.VNI)
	case n.Interface != Link && n.Interface != Kernel:
		return fmt.Errorf("interface %q: use %s or %s", n.Interface, Link, Kernel)
	case n.MTU != 0 && n.MTU < 68:
		return fmt.Errorf("mtu %d: use 68 or more", n.MTU)
	case n.Range != n.Range.Masked():
		return fmt.Errorf("range %s: write its first address, as in %s", n.Range, n.Range.Masked())
	}
	for key, value := range map[string]string{"rate": n.Rate, "floodRate": n.FloodRate} {
		if value != "" && !rate.MatchString(value) {
			return fmt.Errorf("%s %q: use a number and a unit, such as 2Mpps or 500Mbps", key, value)
		}
	}
	for _, block := range n.Exclude {
		if !n.Range.Overlaps(block.Prefix) {
			return fmt.Errorf("exclude %s: it is not in the range", block)
		}
	}
	return nil
}

// Name is the same for all classes of one network.
func (n Network) Name() string {
	if n.VNI != 0 {
		return fmt.Sprint("vni-", n.VNI)
	}
	return fmt.Sprint("vlan-", n.VLAN)
}
