// Allocations that only the standard library makes, on behalf of known lines.
use std::collections::HashMap;

#[inline(never)]
fn spell(count: usize) -> Vec<String> {
    let mut words = Vec::with_capacity(count); // line: list
    for number in 0..count {
        words.push("ab".repeat(1 + number % 7)); // line: repeat
    }
    words
}

#[inline(never)]
fn tally(words: &[String]) -> usize {
    let mut seen = HashMap::with_capacity(100); // line: map
    for word in words {
        *seen.entry(word.clone()).or_insert(0) += 1; // line: clone
    }
    seen.len()
}

fn main() {
    let words = spell(999 + std::env::args().len());
    std::process::exit((tally(&words[..500]) != 7) as i32);
}
