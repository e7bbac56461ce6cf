package main

import (
	"net"
	"strings"
)

// resolveAddress reads a flag's HOST:PORT, or a port alone, which is on the loopback.
func resolveAddress(flag, typed string) (*net.TCPAddr, error) {
	if !strings.Contains(typed, ":") {
		typed = "127.0.0.1:" + typed
	}
	address, err := net.ResolveTCPAddr("tcp", typed)
	if err != nil {
		return nil, usagef("%s takes a port or HOST:PORT, such as 8000 or 127.0.0.1:8000: %v", flag, err)
	}
	return address, nil
}
