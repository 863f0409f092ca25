//! Links the program so that it starts quickly on GNU/Linux.
//!
//! An agent starts it for every tool call. Relocating it would take a seventh of
//! that call's time, and loading the unwinder as a shared library a twentieth.
//! Stack, heap, libraries and all that belongs to a guest stay at random
//! addresses. `RUSTFLAGS="-C relocation-model=pie"` opts out of both.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let has = |variable, text| env::var(variable).is_ok_and(|value| value.contains(text));
    if has("TARGET", "-linux-gnu")
        && !has("CARGO_CFG_TARGET_FEATURE", "crt-static")
        && !has("CARGO_ENCODED_RUSTFLAGS", "relocation-model")
    {
        println!("cargo::rustc-link-arg-bins=-no-pie");
        println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");
    }
}
