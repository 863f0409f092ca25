//! Assembles the plugins of `doctor`'s self-tests, and chooses how the program is linked.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    for (name, instructions) in [
        ("denying", ""),
        ("trapping", "(unreachable)"),
        ("looping", "(loop (br 0))"),
    ] {
        let text = include_str!("src/self_test.wat").replace("(; instructions ;)", instructions);
        let file = Path::new(&env::var("OUT_DIR")?).join(format!("{name}.wasm"));
        fs::write(file, wat::parse_str(text)?)?;
    }
    link_the_unwinder_statically();
    link_for_a_quick_start()?;
    Ok(())
}

/// An agent starts the program for every tool call. On GNU/Linux, loading the unwinder as a
/// shared library would take a twentieth of that call's time.
fn link_the_unwinder_statically() {
    let has = |variable, text| env::var(variable).is_ok_and(|value| value.contains(text));
    if has("TARGET", "-linux-gnu") && !has("CARGO_CFG_TARGET_FEATURE", "crt-static") {
        println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");
    }
}

/// Each of these options spares a hook some page faults, and is used only if a trial shows that it works.
fn link_for_a_quick_start() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=link-order.ld");
    if env::var("PROFILE")? != "release" || env::var("CARGO_CFG_TARGET_OS")? != "linux" {
        return Ok(());
    }
    let out = env::var("OUT_DIR")?;
    // Cargo corrects this path if the target folder moves, and none other.
    fs::copy("link-order.ld", format!("{out}/link-order.ld"))?;

    // This puts the few functions that a hook runs side by side. Gold and mold take no script. No trial
    // links where cargo builds the standard library too, and that says nothing about the script.
    let script = format!("-T{out}/link-order.ld");
    if link_trial(Some(&script))?.is_some() || link_trial(None)?.is_none() {
        println!("cargo::rustc-link-arg-bins={script}");
    }

    // This shrinks the list of addresses that the loader must relocate. A loader from before glibc 2.36
    // cannot read that form, so the trial has to run as well.
    let packed = "-Wl,-z,pack-relative-relocs";
    if env::var("HOST")? == env::var("TARGET")?
        && let Some(trial) = link_trial(Some(packed))?
        && Command::new(trial)
            .output()
            .is_ok_and(|it| it.status.success())
    {
        println!("cargo::rustc-link-arg-bins={packed}");
    }
    Ok(())
}

/// Links a small program the way that hookwall will be linked, and gives its path if that works.
fn link_trial(option: Option<&str>) -> Result<Option<PathBuf>, Box<dyn Error>> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let (source, program) = (out.join("trial.rs"), out.join("trial"));
    fs::write(&source, r#"fn main() { println!("linked") }"#)?;
    let linked = Command::new(env::var("RUSTC")?)
        .arg(&source)
        .arg("-o")
        .arg(&program)
        .args(["--target", &env::var("TARGET")?])
        .args(env::var("CARGO_ENCODED_RUSTFLAGS")?.split_terminator('\x1f'))
        .args(env::var("RUSTC_LINKER").map(|it| format!("-Clinker={it}")))
        .args(option.map(|it| format!("-Clink-arg={it}")))
        .output()?;
    Ok(linked.status.success().then_some(program))
}
