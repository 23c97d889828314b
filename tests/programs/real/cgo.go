// Goroutines whose stacks grow and move call C, which allocates.
package main

/*
#include <stdlib.h>
__attribute__((noinline)) void *from_go(size_t size) { void *volatile block = malloc(size); return block; }
*/
import "C"

import (
	"fmt"
	"runtime"
)

func descend(depth int) int {
	if depth == 0 {
		C.free(C.from_go(10))
		return 0
	}
	return descend(depth-1) + 1
}

func main() {
	results := make(chan int)
	for i := 0; i < 100; i++ {
		go func(i int) { results <- descend(i * 20) }(i)
	}
	sum := 0
	for i := 0; i < 100; i++ {
		sum += <-results
		if i%25 == 0 {
			runtime.GC()
		}
	}
	fmt.Println(sum)
}
