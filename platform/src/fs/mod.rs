//! Files that other processes and other users may use at the same time.

mod create;
mod lock;
mod metadata;
mod open;
mod writers;

pub use create::{
    Access, check_replaceable, create_file, create_folders, create_own_file, create_own_folder,
    replace_file, replace_link, replace_private_file, set_access, temporary_file,
};
pub use lock::{back_off, lock};
pub use metadata::{
    FileId, FileVersion, User, is_executable, is_pipe, is_private, is_world_writable,
};
pub use open::{open_options, open_or_create, read_exact_at, read_file};
pub use writers::Writers;
