//go:build !linux

package kernels

func useHugePages([]float32) {}
