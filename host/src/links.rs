//! The names under which a path reaches a file.

use std::collections::VecDeque;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use hookwall_core::path::normalize;

/// Linux gives up after this many links, so a tool would too.
const MAX_LINKS: usize = 40;
const MAX_NAME_BYTES: usize = 255;

/// An absolute `path` without `..`, then its spelling after each symbolic link.
///
/// The steps between matter: `notes` may lead to `.env`, which leads to `/vault/1`.
pub(crate) fn spellings(path: &str) -> io::Result<Vec<String>> {
    let normal = normalize(path);
    let mut found = vec![normal.clone()];
    follow(&normal, &mut found)?;
    // Node drops `link/..` as text, and the kernel follows the link first.
    if path.split('/').any(|part| part == "..") {
        follow(path, &mut found)?;
    }
    Ok(found)
}

/// Walks `path` as the kernel would, and notes where each link makes it point.
fn follow(path: &str, found: &mut Vec<String>) -> io::Result<()> {
    let mut reached = PathBuf::new();
    let mut ahead = VecDeque::from([PathBuf::from(path)]);
    let mut links = 0;

    while let Some(part) = ahead.pop_front() {
        let mut steps = part.components();
        while let Some(step) = steps.next() {
            match step {
                Component::ParentDir => _ = reached.pop(),
                Component::CurDir => {}
                step => reached.push(step),
            }
            let target = match probe(&reached)? {
                Entry::Plain => continue,
                Entry::Link(target) if links < MAX_LINKS => target,
                Entry::Link(_) | Entry::Absent => return Ok(()),
            };
            links += 1;
            reached.pop();
            ahead.push_front(steps.as_path().into());
            ahead.push_front(target);

            let mut spelling = reached.clone();
            spelling.extend(&ahead);
            let spelling = normalize(&spelling.to_string_lossy());
            if !found.contains(&spelling) {
                found.push(spelling);
            }
            break;
        }
    }
    Ok(())
}

enum Entry {
    Plain,
    Link(PathBuf),
    Absent,
}

fn probe(path: &Path) -> io::Result<Entry> {
    use io::ErrorKind::{NotADirectory, NotFound, PermissionDenied};

    if path
        .file_name()
        .is_some_and(|name| name.len() > MAX_NAME_BYTES)
    {
        return Ok(Entry::Absent);
    }
    match fs::symlink_metadata(path) {
        Ok(metadata) if metadata.is_symlink() => fs::read_link(path).map(Entry::Link),
        Ok(_) => Ok(Entry::Plain),
        // The tool runs as the same user, and gets no further either.
        Err(error) if matches!(error.kind(), NotFound | NotADirectory | PermissionDenied) => {
            Ok(Entry::Absent)
        }
        // Links can lead deeper than a path can spell, and the kernel would follow them.
        Err(error) => Err(error),
    }
}
