//! Looks at what a command copies or moves among the skills, so that plain text need not be stopped.

use guards_common::{Disk, file_name, is_glob, is_within, run_of};
use hookwall_shell::{Action, Analysis, FileUse, UNKNOWN};

use crate::level::Facts;
use crate::rules::Access;
use crate::skills::{self, Text, Written};

/// Any other program could change the source first. A link would let a later call change it.
const PLAIN_RUNS: &[&str] = &[
    "cp !-l|-s|--link|--symbolic-link|--parents",
    "cd|echo|ls|mkdir|mv|pwd",
    "git add|mv|status",
];
const MAX_STEPS: usize = 32;
const MAX_NAMES: usize = 256;
const MAX_BYTES: u32 = 256 << 10;

/// Whether the disk shows that each file which `write` brings would pass if a tool wrote it.
pub(crate) fn is_plain(facts: &Facts, analysis: &Analysis, write: &FileUse) -> bool {
    let (Some(disk), Some(source)) = (facts.disk, &write.source) else {
        return false;
    };
    let is_exact = |path: &String| !is_glob(path) && !path.contains(UNKNOWN);
    let may_change_source = |file: &FileUse| {
        let path = &file.path;
        let is_apart = !is_within(path, source) && !is_within(source, path) && is_exact(path);
        file.action == Action::Write
            && !path.starts_with("/dev/")
            && !(skills::applies_to(path) && is_apart)
    };
    analysis.runs.len().max(analysis.files.len()) <= MAX_STEPS
        && is_exact(source)
        && run_of(analysis, write).is_some_and(|run| run.matches("cp|git|mv"))
        && (analysis.runs.iter()).all(|run| PLAIN_RUNS.iter().any(|it| run.matches(it)))
        && !analysis.files.iter().any(may_change_source)
        && has_only_plain_files(facts, disk, source, &write.path)
}

fn has_only_plain_files(facts: &Facts, disk: &Disk, source: &str, target: &str) -> bool {
    let mut waiting = vec![(source.to_owned(), target.to_owned())];
    for _ in 0..MAX_NAMES {
        let Some((source, target)) = waiting.pop() else {
            return disk.unchecked().is_none();
        };
        if !disk.exists(&source)
            || disk.is_link(&source)
            || facts.rules.forbids(Access::Read, &source).is_some()
            || facts.rules.forbids(Access::Write, &target).is_some()
        {
            return false;
        }
        let passes = |text: Text| {
            let written = Written {
                text,
                may_be_folder: false,
            };
            skills::judge(&target, written, Some(disk)).is_none()
        };
        // Text in UTF-16 is full of zeros, which would hide an inline command.
        let passes_as_it_is = || {
            let text = disk.text(&source, MAX_BYTES);
            text.is_some_and(|text| !text.contains('\0') && passes(Text::Known(&text)))
        };
        if disk.shows(&source) {
            let with_target = |child: String| {
                let inside = format!("{target}/{}", file_name(&child));
                (child, inside)
            };
            waiting.extend(disk.children(&source).into_iter().map(with_target));
        } else if !passes(Text::Unknown) && !passes_as_it_is() {
            return false;
        }
    }
    false
}
