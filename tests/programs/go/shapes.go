// Spends a while in each place that Go's stacks are hard to follow from.
package main

// __attribute__((noinline)) void spin_in_c(void) { for (volatile int i = 0; i < 100000; i++); }
import "C"

import (
	"runtime"
	"time"
)

var sink int

func scramble(n int) int {
	for i := 0; i < 10000; i++ {
		n = (((n*7919^i)*7927^i)*7933^i)*7937 ^ i // the hot line, long enough to hold its skid
	}
	return n
}

//go:noinline
func inlining() { sink = scramble(sink) }

//go:noinline
func onSystemStack() {
	var pcs [32]uintptr
	for i := 0; i < 100; i++ {
		runtime.Callers(0, pcs[:])
	}
}

//go:noinline
func inC() { C.spin_in_c() }

//go:noinline
func inVdso() {
	for i := 0; i < 1000; i++ {
		sink += time.Now().Nanosecond()
	}
}

//go:noinline
func descend(depth int, work func()) {
	if depth > 0 {
		descend(depth-1, work)
		return
	}
	for start := time.Now(); time.Since(start) < 300*time.Millisecond; {
		work()
	}
}

func main() {
	descend(3, inlining)
	descend(3, onSystemStack)
	descend(3, inVdso)
	descend(5000, inC)
}
