//go:build !linux

package mcp

func widen(any) {}
