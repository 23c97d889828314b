// Every second call panics, and is caught above.
#[no_mangle]
#[inline(never)]
pub fn may_panic(number: usize) -> Vec<u8> {
    if number % 2 == 1 {
        panic!("odd");
    }
    vec![1; number]
}

fn main() {
    std::panic::set_hook(Box::new(|_| ()));
    let start = std::env::args().count();
    let outcomes = (start..start + 10).map(|n| std::panic::catch_unwind(|| may_panic(n)));
    println!("{} panics", outcomes.filter(Result::is_err).count());
}
