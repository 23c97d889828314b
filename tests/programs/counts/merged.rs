// rustc gives these two functions one body.
#[inline(never)]
fn new_user(size: usize) -> Vec<u8> {
    vec![1; size + 24]
}

#[inline(never)]
fn new_order(size: usize) -> Vec<u8> {
    vec![1; size + 24]
}

fn main() {
    let size = std::env::args().count();
    let users: usize = (0..100).map(|i| new_user(size + i).len()).sum();
    let orders: usize = (0..3).map(|i| new_order(size + i).len()).sum();
    println!("{users} {orders}");
}
