// Spends a while in each tier of V8's code, and prints its pid.
function price(x) {
  for (let i = 0; i < 20000; i++) x = (x * 31 + (x >>> 7)) | 0;
  return x;
}

class Basket {
  get total() {
    return [1, 2, 3].map((item) => price(item));
  }
}

function day() {
  for (let i = 0; i < 2000; i++) new Basket().total.pop();
}

day();
console.log(process.pid);
