// Allocates under collection, stack growth and Go's own profiler. For each line of input it works
// once, and answers with its pid and what MemStats has counted since the start.
package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/pprof"
	"sync"
)

const workers, rounds = 4, 5000

type node struct {
	next    *node
	payload [5]int
}

//go:noinline
func makeNode(next *node) *node {
	return &node{next: next}
}

//go:noinline
func makeBuffer(size int) []byte {
	return make([]byte, size)
}

//go:noinline
func double(number int) int {
	return 2 * number
}

//go:noinline
func descend(depth int) *node {
	if depth == 0 {
		return makeNode(nil)
	}
	deepest := descend(depth - 1)
	deepest.payload[0]++
	return deepest
}

func worker(group *sync.WaitGroup) {
	defer group.Done()
	list := descend(200)
	for i := 0; i < rounds; i++ {
		list = makeNode(list)
		list.payload[1] = double(len(makeBuffer(1000)))
	}
}

func main() {
	var stats runtime.MemStats
	input := bufio.NewScanner(os.Stdin)
	pprof.StartCPUProfile(io.Discard)
	for {
		runtime.GC()
		runtime.ReadMemStats(&stats)
		fmt.Println(os.Getpid(), stats.Mallocs)
		if !input.Scan() {
			return
		}
		var group sync.WaitGroup
		for i := 0; i < workers; i++ {
			group.Add(1)
			go worker(&group)
		}
		group.Wait()
	}
}
