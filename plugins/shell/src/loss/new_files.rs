//! Finds the files that a call which passes is about to make or change.

use guards_common::{Places, is_glob, join};
use hookwall_sdk::{Change, FileStatus, WriteKind};
use hookwall_shell::{Action, Run, UNKNOWN};

use super::Line;
use super::conversation::Record;
use super::search::Search;
use super::worth::Name;

/// Each record waits for the disk, so one call makes no more than this.
const MAX_RECORDS: usize = 16;
/// These write into no folder unless the line shows it.
pub(crate) const PLAIN_PROGRAMS: &[&str] = &[
    "cat", "cd", "chmod", "cp", "echo", "find", "gh", "git", "grep", "head", "jq", "ls", "mkdir",
    "mv", "printf", "rg", "rm", "sed", "tail", "tee", "test", "touch", "wc",
];
pub(super) const OUTPUT_OPTIONS: &[&str] = &[
    "-o",
    "--out",
    "--output",
    "--outdir",
    "--out-dir",
    "--output-dir",
    "--outfile",
    "--outFile",
    "--outDir",
    "--out-file",
    "--output-file",
    "--destination",
    "-destination",
];
const COMPILERS: &str = "go|gcc|g++|cc|c++|clang|clang++|rustc|swiftc";
/// The subcommands after which comes the folder of a new project.
const CREATING: &[&str] = &["init", "new", "create"];
/// A missing file of one of these kinds is most likely what the program is to make.
const OUTPUT_ENDINGS: &[&str] = &[
    "csv", "gif", "html", "jpg", "json", "mp4", "pdf", "png", "svg", "txt", "wav", "webp", "xml",
];

const MIGRATION_MAKERS: &[&str] = &[
    "alembic revision",
    "artisan make:migration",
    "diesel|sqlx migration|migrate generate|add",
    "flask db migrate|revision",
    "goose|migrate ** create",
    "knex|sequelize*|typeorm* migrate:make|migration:generate|migration:create",
    "manage.py|django-admin makemigrations",
    "mix ecto.gen.migration",
    "prisma migrate dev",
    "rails g|generate migration",
    "supabase db diff -f|--file",
    "supabase migration new",
];

/// How a call comes to write a path.
enum Cause<'a> {
    Write,
    /// A copy, a clone or an archive, which may be a whole folder.
    Copy,
    Move(&'a str),
    /// A program that is told of the path, and may make a file or a folder there.
    Program,
}

impl Line<'_> {
    pub(crate) fn remember_new_files(&self) {
        if (self.analysis.runs.iter().take(MAX_RECORDS)).any(makes_migration) {
            self.expect_migration();
        }
        let places = Places::new(self.event);
        let is_worth_it = |(path, _): &(String, Cause)| {
            let name = Name::new(&places, path);
            places.is_users(path)
                && !path.contains(UNKNOWN)
                && !name.is_junk(None)
                && !name.is_output_folder(None)
        };
        let paths = Vec::from_iter(self.written().filter(is_worth_it).take(MAX_RECORDS));
        let Some(search) = paths.first().and_then(|_| self.search()) else {
            return;
        };
        let (now, conversation) = (self.event.time_ms(), &search.conversation);
        for (path, cause) in paths {
            let Some(path) = search.disk.resolve(&path) else {
                continue;
            };
            let is_new = search.disk.is_missing(&path);
            let record = match cause {
                Cause::Move(source) if is_glob(source) => continue,
                Cause::Move(source) if !search.disk.is_missing(source) => {
                    let made = search
                        .disk
                        .resolve(source)
                        .filter(|it| conversation.has_made(it));
                    made.map_or(Record::NOT_MADE, |it| {
                        conversation.get(&it).unwrap_or(Record::FILE)
                    })
                }
                Cause::Program if is_new => Record::folder(now, false),
                Cause::Copy if is_new => Record::folder(now, true),
                _ if is_new => Record::FILE,
                Cause::Write
                    if conversation
                        .get(&path)
                        .is_none_or(|it| it != Record::Edited && it != Record::FILE) =>
                {
                    if conversation.has_made(&path) {
                        Record::FILE
                    } else {
                        Record::Edited
                    }
                }
                _ => continue,
            };
            conversation.set(&path, record);
        }
    }

    fn expect_migration(&self) -> Option<()> {
        let Search {
            conversation, disk, ..
        } = self.search()?;
        let changes = self.event.git().changes(&self.event.project_dir()).ok()?;
        // Git names a folder in place of its files, if it knows none of them.
        let may_be_migration = |change: &Change| {
            conversation.is_migration(&change.path)
                || change.status == FileStatus::Untracked && disk.shows(&change.path)
        };
        let present = changes.into_iter().filter(may_be_migration);
        let present = Vec::from_iter(present.map(|it| it.path).take(MAX_RECORDS + 1));
        (present.len() <= MAX_RECORDS)
            .then(|| conversation.expect_migration(self.event.time_ms(), &present))
    }

    fn written(&self) -> impl Iterator<Item = (String, Cause<'_>)> {
        let by_tool = self.event.writes().into_iter();
        let by_tool = by_tool.filter(|path| {
            matches!(
                self.event.write_kind(path),
                Some(WriteKind::Replace | WriteKind::Edit)
            )
        });
        let by_name = self
            .analysis
            .files
            .iter()
            .filter(|file| !file.remote)
            .filter_map(|file| {
                let run = self.run_of(file);
                let cause = match (file.action, &file.source) {
                    (Action::Write, Some(source)) if self.is_moved(file) => Cause::Move(source),
                    // An empty file is never a loss, and `touch` should not wait for the disk.
                    (Action::Write, _)
                        if file.text.is_none() && run.is_some_and(|it| it.program == "touch") =>
                    {
                        return None;
                    }
                    (Action::Write, _) if file.recursive => Cause::Copy,
                    (Action::Write, _) => Cause::Write,
                    (Action::Mention, _) => Cause::Program,
                    _ => return None,
                };
                // An archive puts files of unknown names into its folder.
                let folder = file
                    .path
                    .strip_suffix(UNKNOWN)
                    .and_then(|it| it.strip_suffix('/'));
                let path = folder.filter(|_| file.recursive).unwrap_or(&file.path);
                Some((path.to_owned(), cause))
            });
        let databases = self
            .analysis
            .queries
            .iter()
            .filter_map(|query| query.database.clone());
        let may_fill = self
            .analysis
            .runs
            .iter()
            .rposition(|run| !PLAIN_PROGRAMS.contains(&run.program.as_str()));
        let runs = self
            .analysis
            .runs
            .iter()
            .take(may_fill.map_or(0, |at| at + 1));
        (by_tool.chain(databases).map(|path| (path, Cause::Write)))
            .chain(by_name)
            .chain(runs.flat_map(outputs).map(|path| (path, Cause::Program)))
    }
}

fn makes_migration(run: &Run) -> bool {
    MIGRATION_MAKERS.iter().any(|it| run.matches(it)) && !run.matches("* --check|--dry-run|--help")
}

/// The folders that `run` makes, and the outputs that its arguments name.
fn outputs(run: &Run) -> Vec<String> {
    let (mut paths, mut before) = (Vec::new(), "");
    let is_plain = PLAIN_PROGRAMS.contains(&run.program.as_str());
    for arg in run.args.iter().filter(|_| !run.remote) {
        let option = arg.split_once('=').filter(|_| arg.starts_with("--"));
        let (after, value) = option.unwrap_or((before, arg));
        let ending = value.rsplit_once('.').map_or("", |(_, ending)| ending);
        let is_output = run.program == "mkdir"
            || OUTPUT_OPTIONS.contains(&after)
                && (value.contains(['.', '/']) || run.matches(COMPILERS))
            || !is_plain
                && !value.contains([' ', ':'])
                && (CREATING.contains(&after) || OUTPUT_ENDINGS.contains(&ending));
        if is_output && !value.starts_with('-') && !is_glob(value) {
            paths.push(join(&run.cwd, value));
        }
        before = arg;
    }
    paths
}
