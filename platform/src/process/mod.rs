//! This process's limits and clocks, its children and its ancestors.

mod clock;
mod procfs;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

pub use clock::ThreadClock;
pub use procfs::{ancestor_command_lines, own_program, program_containing};
pub use system::{
    STARTUP_VARIABLES, add_script, has_crashed, has_mapping_limits, kill_group, limit_memory,
    lower_thread_priority, on_half_of_the_cores, raise_open_file_limit, spawn_in_new_group,
};
#[cfg(unix)]
use unix as system;
#[cfg(windows)]
use windows as system;

/// Ends the process at once, without running exit handlers or flushing buffers. The programs that
/// [`child::run`](crate::child::run) is waiting for end with it.
pub fn exit_now(status: i32) -> ! {
    crate::child::kill_all();
    signal_hook::low_level::exit(status)
}

/// Has glibc's allocator ask the kernel for memory in large steps. It otherwise grows a thread's heap
/// page by page, and each step holds up the other threads. Call it before any of those starts.
pub fn grow_heap_in_large_steps() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[allow(unsafe_code, reason = "only libc has `mallopt`")]
    // SAFETY: it takes no pointer, and only changes a number under the allocator's own lock.
    unsafe {
        libc::mallopt(libc::M_TOP_PAD, 1 << 20);
    }
}
