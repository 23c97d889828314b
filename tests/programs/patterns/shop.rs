// Rust names: a function in a module, and a method.

// std's is newer than Debian's compiler.
fn black_box<T>(value: T) -> T {
    let copy = unsafe { std::ptr::read_volatile(&value) };
    std::mem::forget(value);
    copy
}

mod cart {
    pub struct Cart(pub u64);

    #[inline(never)]
    pub fn add(calls: &mut u64) {
        *calls += 1;
    }

    impl Cart {
        #[inline(never)]
        pub fn total(&mut self) -> u64 {
            self.0 += 1;
            self.0 * 3
        }
    }
}

fn main() {
    let mut adds = 0;
    let mut cart = cart::Cart(0);
    for _ in 0..black_box(21) {
        cart::add(black_box(&mut adds));
    }
    for _ in 0..black_box(34) {
        black_box(black_box(&mut cart).total());
    }
    println!("add\t{adds}\ntotal\t{}", cart.0);
}
