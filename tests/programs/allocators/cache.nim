## Keeps some objects and drops many more, through tables, sequences and strings.
import std/tables

type Node = ref object
  name: string
  values: seq[int]

var cache: Table[int, Node]

proc fillCache() {.noinline.} =
  for i in 0 ..< 2000:
    cache[i] = Node(name: "node " & $i, values: newSeq[int](100))

proc churn(): int {.noinline.} =
  for i in 0 ..< 20000:
    let node = Node(name: "garbage " & $i, values: newSeq[int](10))
    result += node.name.len

fillCache()
echo churn()
GC_fullCollect()
echo getOccupiedMem()
quit 0
