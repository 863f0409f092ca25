//! The few functions that the program's dependencies need of C's math library.
//!
//! With these defined here, the linker leaves that shared library out, and no hook has to load it. If
//! a dependency comes to need another function, the linker simply brings the library back.

#![allow(unsafe_code, reason = "the linker finds a function only by its C name")]

// SAFETY, for all of them: each has the signature and the meaning that C gives its name.

#[unsafe(no_mangle)]
extern "C" fn exp2(x: f64) -> f64 {
    libm::exp2(x)
}

#[unsafe(no_mangle)]
extern "C" fn log(x: f64) -> f64 {
    libm::log(x)
}

#[unsafe(no_mangle)]
extern "C" fn log2(x: f64) -> f64 {
    libm::log2(x)
}

#[unsafe(no_mangle)]
extern "C" fn log10(x: f64) -> f64 {
    libm::log10(x)
}

#[unsafe(no_mangle)]
extern "C" fn pow(x: f64, y: f64) -> f64 {
    libm::pow(x, y)
}
