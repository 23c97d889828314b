// As transfers.c, for raw writes from goroutines at every depth of a small stack.
package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
)

const size, part, writers = 1 << 20, 100 << 10, 48

var sent = bytes.Repeat([]byte("0123456789abcdefg"), size)[:size]

//go:noinline
func writeAt(depth, fd int) int {
	if depth > 0 {
		return writeAt(depth-1, fd) + 1
	}
	count, _ := syscall.Write(fd, sent)
	return count
}

func main() {
	var ended int32
	var group sync.WaitGroup
	var readers [writers]*os.File
	var received [writers]bytes.Buffer

	for i := range readers {
		ends := make([]int, 2)
		if syscall.Pipe(ends) != nil {
			panic("pipe")
		}
		readers[i] = os.NewFile(uintptr(ends[0]), "pipe")
		group.Add(1)
		go func(depth int) {
			if writeAt(depth, ends[1]) != size+depth {
				panic("a short write")
			}
			atomic.AddInt32(&ended, 1)
			group.Done()
		}(i)
	}
	input := bufio.NewScanner(os.Stdin)
	for line := "part"; ; line = input.Text() {
		runtime.GC()
		for i, reader := range readers {
			if line == "part" {
				io.CopyN(&received[i], reader, part)
			} else if line == "all" {
				io.CopyN(&received[i], reader, int64(size-received[i].Len()))
				if !bytes.Equal(received[i].Bytes(), sent) {
					panic("wrong bytes")
				}
			}
		}
		if line == "all" {
			group.Wait()
		}
		fmt.Println(os.Getpid(), atomic.LoadInt32(&ended))
		if !input.Scan() {
			return
		}
	}
}
