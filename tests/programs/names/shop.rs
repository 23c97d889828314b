// Each kind of Rust function that the two manglings spell differently.
fn black_box<T>(value: T) {
    unsafe { std::ptr::read_volatile(&value as *const T as *const u8) };
}

pub struct Cart(u64);
pub struct Bag<T>(T);

pub trait Grow {
    fn grow(&mut self);
}

impl Cart {
    #[inline(never)]
    fn add(&mut self) {
        black_box(Box::new(self.0));
    }
}

impl Grow for Cart {
    #[inline(never)]
    fn grow(&mut self) {
        black_box(Box::new(self.0));
    }
}

impl<T: Copy> Bag<T> {
    #[inline(never)]
    fn put(&self) {
        black_box(Box::new(self.0));
    }
}

mod billing {
    impl super::Cart {
        #[inline(never)]
        pub fn pay(&self) {
            super::black_box(Box::new(self.0));
        }
    }
}

fn main() {
    let mut cart = Cart(0);
    let visit = |count: u8| black_box(count);
    (0..10).for_each(|_| cart.add());
    (0..20).for_each(|_| cart.grow());
    (0..30).for_each(|_| cart.pay());
    (0..15).for_each(|_| Bag(1u8).put());
    (0..25).for_each(|_| Bag(1u16).put());
    for _ in 0..7 {
        visit(1);
    }
}
