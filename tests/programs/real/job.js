// Compiled code, exceptions, the thread pool and a child.
const { execFileSync } = require("child_process");
const zlib = require("zlib");

let sum = 0;
for (let i = 0; i < 300000; i++) sum = (sum * 31 + i) % 1000003;
let caught = 0;
for (let i = 0; i < 20; i++) {
  try {
    JSON.parse("{");
  } catch {
    caught++;
  }
}
console.log(sum, caught, execFileSync("echo", ["child"]).toString());
zlib.gzip(Buffer.alloc(100000, "ab"), (error, packed) => console.log(error, packed.length));
