//! `hookwall uninstall`: undoes `init` and `adopt`. It reads the configuration only as TOML, so a
//! broken plugin cannot stop it.

use std::fs::Metadata;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use hookwall_agents::Scope;
use indicatif::DecimalBytes;
use walkdir::WalkDir;

use super::adopt::AdoptedHooks;
use crate::describe::join;
use crate::paths::Paths;
use crate::selection::{self, Selection};
use crate::settings_file::Folders;
use crate::terminal::{field, fields, inline, one_line};

/// How many entries of hookwall's folder are named.
const LARGEST: usize = 4;

pub(crate) fn run(selection: &Selection, paths: &Paths) -> Result<ExitCode> {
    let (mut folders, mut out) = (Folders::here()?, anstream::stdout());
    if let Scope::Project(_) = selection.scope(&folders) {
        folders.project = folders.nearest_project()?;
    }
    let scope = selection.scope(&folders);
    let adopted = AdoptedHooks::read(paths, scope)?;
    let mut files = selection.files(&folders, |file| file.has_our_hooks())?;
    for file in folders.files(selection.agents(), scope)? {
        let is_ours = file.has_our_hooks() || !adopted.taken_from(&file)?.is_empty();
        if is_ours && files.iter().all(|it| it.path != file.path) {
            files.push(file);
        }
    }
    // The shared settings go last, since they call hookwall for the local ones too.
    files.sort_by_key(|file| file.is_portable);
    let hint = match scope {
        Scope::User(_) => " For a project's, add --project.",
        _ => "",
    };
    if files.is_empty() {
        writeln!(out, "No agent's settings have hookwall's hooks.{hint}")?;
    }
    let code = selection::for_each(&files, |file| {
        adopted.check_owner(file)?;
        let hooks = adopted.taken_from(file)?;
        let changes = file.uninstall(paths, &hooks, selection.dry_run)?;
        let changed = Vec::from_iter(changes.iter().filter(|(_, change)| change.is_any()));
        if selection.dry_run {
            selection::show(&mut out, &changes)?;
        } else if changed.is_empty() {
            let path = one_line(file.path.display());
            writeln!(out, "hookwall has no hooks in {path}.{hint}")?;
        } else {
            let names = join(changed.iter().map(|(path, _)| one_line(path.display())));
            writeln!(out, "Removed hookwall's hooks from {names}.")?;
            fields(
                &mut out,
                "put back",
                hooks.iter().map(|hook| inline(hook.command(), 100)),
            )?;
        }
        let settings = changes.first().and_then(|(_, own)| own.before.as_deref());
        if let Some(note) = file.agent.after_uninstall(settings.unwrap_or_default()) {
            field(&mut out, "to do", note)?;
        }
        Ok(())
    });
    if !selection.dry_run {
        if code == ExitCode::SUCCESS {
            adopted.remove_tables(paths, selection.agents())?;
        }
        show_leftovers(&mut out, &paths.home()?)?;
    }
    Ok(code)
}

/// Shows what is in hookwall's folder. That is not deleted, because it holds the user's keys and
/// logs, and other hooks or a server may use it.
fn show_leftovers(out: &mut impl Write, home: &Path) -> io::Result<()> {
    let entries = home.read_dir().into_iter().flatten().flatten();
    let mut sizes = Vec::from_iter(entries.map(|it| (size(&it.path()), it.file_name())));
    sizes.sort_by(|a, b| b.cmp(a));
    let total: u64 = sizes.iter().map(|(bytes, _)| bytes).sum();
    if total == 0 {
        return Ok(());
    }
    writeln!(
        out,
        "{} stays, with {}. Delete it once no hook or server uses hookwall, if you need no \
         configuration, key or log in it.",
        one_line(home.display()),
        DecimalBytes(total)
    )?;
    (sizes.iter().take(LARGEST).filter(|(bytes, _)| *bytes > 0))
        .try_for_each(|(bytes, name)| field(out, &one_line(name.display()), DecimalBytes(*bytes)))
}

fn size(path: &Path) -> u64 {
    let entries = WalkDir::new(path).follow_root_links(false).into_iter();
    let entries = entries.filter_map(|entry| entry.ok()?.metadata().ok());
    entries.filter(Metadata::is_file).map(|it| it.len()).sum()
}
