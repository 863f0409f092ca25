//! Finds a secret among the files that a command sends to another machine.

use guards_common::{Level, is_within, sent_files, shorten};
use hookwall_sdk::{FileContent, FileKind, Metadata, Verdict};
use hookwall_shell::{Action, Analysis, FileUse};

use crate::found_lines::FoundLines;
use crate::level::Facts;
use crate::rules::Access;

/// The most names to go through.
const MAX_NAMES: usize = 5000;
/// A key can be in a small file of any name, or in JSON of any size. Looking into one is slow, so only
/// those among this many names get that.
const MAX_KEY_FILES: usize = 128;
const MAX_KEY_BYTES: u64 = 64 << 10;

pub(crate) fn judge(facts: &Facts, analysis: &Analysis, file: &FileUse) -> Option<Verdict> {
    let disk = facts.disk?;
    let ask = |reason| facts.rules.levels.verdict("upload", Level::Ask, reason);
    let mut paths = disk.expand(&file.path);
    // What the line writes into the folder first is not on the disk yet.
    let written = analysis
        .files
        .iter()
        .take(MAX_NAMES)
        .filter(|it| it.action == Action::Write && file.recursive);
    let new = Vec::from_iter(
        written
            .map(|it| &it.path)
            .filter(|path| is_within(path, &file.path)),
    );
    paths.extend(new.iter().copied().cloned());
    let named = paths.len();
    let lines = FoundLines::of_command(analysis, file);
    let is_exempt = |path: &str| facts.rules.exempts(path) || facts.rules.project_exempts(path);
    for (at, path) in sent_files(disk, analysis, file, paths, is_exempt).enumerate() {
        if at >= MAX_NAMES {
            return ask(format!(
                "This command sends {} to another machine, and that is too large to check for secrets.",
                shorten(&file.path)
            ));
        }
        let class = facts.rules.forbids(Access::Read, &path);
        if (class.zip(lines.as_ref()))
            .is_some_and(|(class, it)| it.are_harmless(facts, class, &path))
        {
            continue;
        }
        let is_protected = class.is_some();
        let may_be_key = || {
            let is_small = |it: Metadata| it.kind == FileKind::File && it.size <= MAX_KEY_BYTES;
            at < MAX_KEY_FILES
                && disk.allow_lookup(&path)
                && (path.ends_with(".json") || facts.event.files().stat(&path).is_ok_and(is_small))
        };
        let is_secret = (is_protected || at < named || may_be_key())
            && (disk.exists(&path) || new.contains(&&path))
            && match facts.content(&path) {
                FileContent::Secret => true,
                FileContent::Harmless => false,
                FileContent::Unknown => is_protected,
            };
        if is_secret {
            return ask(format!(
                "This command sends {}, which may hold a secret, to another machine. Leave that file out.",
                shorten(&path)
            ));
        }
    }
    None
}
