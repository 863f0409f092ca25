//! Links the program at a fixed address on GNU/Linux.
//!
//! An agent starts it for every tool call, and relocating it would take a
//! seventh of that call's time. Stack, heap, libraries and all that belongs to a
//! guest stay at random addresses. `RUSTFLAGS="-C relocation-model=pie"` opts out.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let has = |variable, text| env::var(variable).is_ok_and(|value| value.contains(text));
    if has("TARGET", "-linux-gnu")
        && !has("CARGO_CFG_TARGET_FEATURE", "crt-static")
        && !has("CARGO_ENCODED_RUSTFLAGS", "relocation-model")
    {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
