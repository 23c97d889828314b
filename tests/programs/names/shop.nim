proc c_malloc(size: csize_t): pointer {.importc: "malloc", header: "<stdlib.h>".}
var keep {.volatile.}: pointer

proc makeNode(size: int) {.noinline.} = keep = c_malloc(csize_t(size))
proc `+*`(a, b: int) {.noinline.} = keep = c_malloc(csize_t(a + b))

for i in 1..100:
  makeNode(24)
  1 +* 2
  3 +* 4
