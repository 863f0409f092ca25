//! Programs whose harm depends on a file that they do not name.

use std::collections::BTreeSet;

use guards_common::join;
use hookwall_shell::{Run, UNKNOWN};

use super::{Line, Loss, MAX_SAVED};
use crate::queries;

/// Commands that ask before they reset a database.
const CONFIRMING: &[&str] = &[
    "prisma migrate dev",
    "prisma db push",
    "drizzle-kit push*",
    "migrate ** down",
];
/// Commands that delete from a bucket whatever a folder lacks.
const MIRRORING: &[&str] = &[
    "aws s3 sync --delete !--dryrun",
    "gsutil rsync -d !-n",
    "gcloud storage rsync --delete-unmatched-destination-objects !--dry-run",
    "s3cmd sync --delete-removed !-n|--dry-run",
    "rclone sync !-n|--dry-run",
];
/// The value of one of these can name a folder too, and is not the one that is mirrored.
const FILTER_OPTIONS: &[&str] = &["-x", "--exclude", "--include"];
/// What follows one of these options of `dropdb` is not the database that goes.
const DROPDB_VALUES: &[&str] = &["-U", "--username", "--maintenance-db"];
const COMPOSE_FILES: [&str; 4] = [
    "compose.yaml",
    "compose.yml",
    "docker-compose.yml",
    "docker-compose.yaml",
];

impl Line<'_> {
    pub(super) fn of_program(&self, run: &Run) -> Option<(&'static str, Loss)> {
        let line_has = |pattern| {
            self.analysis
                .runs
                .iter()
                .take(MAX_SAVED)
                .any(|it| it.matches(pattern))
        };
        let because = |why: &str| Loss::Of(vec![why.into()]);
        if run.program == "crontab"
            && run.args.last().is_some_and(|it| it == "-")
            && !line_has("crontab -l")
        {
            return Some(("host-down", because("it replaces the whole crontab")));
        }
        if CONFIRMING.iter().any(|it| run.matches(it))
            && (line_has("yes") || line_has("echo|printf y|yes|y?n"))
        {
            return Some(("db-drop", because("the line agrees to a reset in advance")));
        }
        if (run.matches("nc|ncat|netcat|telnet !-z") || run.matches("openssl s_client"))
            && line_has("mkfifo|mknod")
            && line_has("sh|bash|dash|zsh !*")
        {
            return Some(("socket-shell", because("a named pipe joins it to a shell")));
        }
        if self.drops_spare_database(run) {
            return Some(("db-drop", Loss::Nothing));
        }
        // A deployment mirrors a folder that has just been built. An empty one wipes the bucket.
        if MIRRORING.iter().any(|it| run.matches(it)) {
            let is_bucket =
                |arg: &&String| arg.contains(if run.program == "rclone" { ":" } else { "://" });
            run.args.iter().find(is_bucket)?;
            // The folder is one of these words. The others are options' values.
            let after_verb = run.args.iter().skip_while(|it| !it.ends_with("sync"));
            let words = (after_verb.clone().zip(after_verb.skip(1)))
                .take_while(|(_, it)| !is_bucket(it))
                .filter(|(option, it)| {
                    !it.starts_with('-') && !FILTER_OPTIONS.contains(&option.as_str())
                })
                .map(|(_, it)| it);
            let (disk, mut words) = (&self.search()?.disk, words.take(MAX_SAVED).peekable());
            let is_empty = self.analysis.runs.len() == 1
                && words.peek().is_some()
                && words.all(|it| {
                    !it.contains(UNKNOWN) && disk.children(&join(&run.cwd, it)).is_empty()
                });
            return is_empty.then(|| {
                (
                    "cloud-delete",
                    because("the folder that it mirrors is empty"),
                )
            });
        }
        if run.matches("artisan migrate:fresh|migrate:reset|migrate:refresh|db:wipe --env=testing")
        {
            // Without that file, Laravel takes the database from `.env`.
            let is_missing = self
                .search()?
                .disk
                .is_missing(&join(&run.cwd, ".env.testing"));
            return is_missing.then(|| ("db-drop", because("there is no .env.testing")));
        }
        if run.matches("artisan test") || run.matches("phpunit|pest") {
            let why = "the tests refresh the database in .env, since they have none of their own";
            return self
                .tests_refresh_own_database(run)
                .then(|| ("db-drop", because(why)));
        }
        if run.matches("docker|podman compose down -v|--volumes")
            || run.matches("docker-compose|podman-compose down -v|--volumes")
        {
            return self
                .has_no_volumes(run)
                .then_some(("container-data", Loss::Nothing));
        }
        None
    }

    /// Whether the database that `run` acts on is for tests, in memory, or made by the line.
    pub(super) fn drops_spare_database(&self, run: &Run) -> bool {
        let is_set = |name, value: &str| run.environment.get(name).is_some_and(|it| it == value);
        if run.program == "dropdb" {
            let earlier = self.analysis.runs.iter().take(MAX_SAVED);
            let mut earlier = earlier.take_while(|it| !std::ptr::eq(*it, run));
            // `createdb` fails if the database exists, which ends a chain.
            let is_new = earlier.any(|it| it.program == "createdb" && it.args == run.args)
                && earlier.all(|it| it.chained)
                && run.chained;
            let is_for_tests = run.args.last().is_some_and(|it| queries::is_for_tests(it))
                && run.args.last().is_some_and(|it| !it.starts_with('-'))
                && (run.args.iter().rev().nth(1))
                    .is_none_or(|it| !DROPDB_VALUES.contains(&it.as_str()))
                && (run.matches("* !-h|--host") || run.matches("* ** localhost|127.0.0.1"));
            // A container gets such a variable as an argument.
            let is_host = |it: &String| it.starts_with("PGHOST") || it.starts_with("PGSERVICE");
            let is_elsewhere = (self.analysis.runs.iter().take(MAX_SAVED)).any(|it| {
                it.environment
                    .keys()
                    .chain(it.args.iter().take(MAX_SAVED))
                    .any(is_host)
            });
            return is_new || is_for_tests && !is_elsewhere;
        }
        let is_overriding = |(at, arg): (usize, &String)| {
            let names_test =
                arg.ends_with("=test") || run.args.get(at + 1).is_some_and(|it| it == "test");
            arg.contains("_ENV=")
                || arg.starts_with("--database")
                || (arg.starts_with("--env") || arg.starts_with("-e")) && !names_test
        };
        !run.environment.contains_key("DATABASE_URL")
            && !run.args.iter().enumerate().any(is_overriding)
            && (is_set("RAILS_ENV", "test")
                && run.matches("rails|rake ** db:*")
                && !self.tests_with_other_database(run)
                || is_set("MIX_ENV", "test") && run.matches("mix")
                || is_set("DB_DATABASE", ":memory:") && run.matches("artisan"))
    }

    /// Whether Rails is told to test with a database whose name does not say that it is for tests.
    fn tests_with_other_database(&self, run: &Run) -> bool {
        let text = self.read(run, "config/database.yml").unwrap_or_default();
        section(&text, "test:").any(|line| {
            line.trim_start().starts_with("database:") && !line.to_lowercase().contains("test")
        })
    }

    /// The start of the file at `path`, which is relative to the folder of `run`.
    fn read(&self, run: &Run, path: &str) -> Option<String> {
        let path = Some(join(&run.cwd, path)).filter(|it| {
            self.search()
                .is_some_and(|search| search.disk.allow_lookup(it))
        })?;
        let bytes = self.event.files().read(&path, 0, 128 << 10).ok()?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }

    fn tests_refresh_own_database(&self, run: &Run) -> bool {
        let has = |text: &str, word| {
            text.lines().any(|it| {
                it.contains(word) && !it.contains("<!--") && !it.trim_start().starts_with("//")
            })
        };
        let named = run
            .args
            .iter()
            .map(String::as_str)
            .filter(|it| it.ends_with(".php"));
        let mut tests = named
            .take(MAX_SAVED)
            .chain(["tests/Pest.php", "tests/TestCase.php"]);
        self.read(run, "phpunit.xml")
            .is_some_and(|it| !has(&it, "DB_"))
            && !run.variables.iter().any(|name| name.starts_with("DB_"))
            && (self.search()).is_some_and(|it| it.disk.is_missing(&join(&run.cwd, ".env.testing")))
            && tests.any(|path| {
                self.read(run, path)
                    .is_some_and(|it| has(&it, "RefreshDatabase"))
            })
    }

    /// Whether the services that `run` takes down are for tests, or keep no data.
    fn has_no_volumes(&self, run: &Run) -> bool {
        let values = |names: [&'static str; 2]| {
            run.args.windows(2).filter_map(move |pair| match pair {
                [option, value] if names.contains(&option.as_str()) => Some(value.as_str()),
                _ => None,
            })
        };
        let is_for_tests = |name: &str| {
            name.split(['.', '-', '_', '/'])
                .any(|word| matches!(word, "test" | "tests" | "testing" | "e2e" | "ci"))
        };
        // The project's name decides which volumes go.
        if let Some(project) = values(["-p", "--project-name"]).next()
            && is_for_tests(project)
        {
            return true;
        }
        let Some(search) = self.search() else {
            return false;
        };
        let read = |files: &[&str]| {
            let existing = files
                .iter()
                .filter(|it| search.disk.exists(&join(&run.cwd, it)));
            Option::<Vec<_>>::from_iter(existing.map(|file| self.read(run, file)))
        };
        let named = Vec::from_iter(values(["-f", "--file"]));
        let (Some(own), Some(usual)) = (read(&named), read(&COMPOSE_FILES)) else {
            return false;
        };
        if !named.is_empty() && named.iter().all(|file| is_for_tests(file)) {
            // Files in one folder share a project, and so the volumes that have the same name.
            let shared = BTreeSet::from_iter(usual.iter().flat_map(|it| volumes(it)));
            return !own
                .iter()
                .flat_map(|it| volumes(it))
                .any(|it| shared.contains(it));
        }
        // An image, such as a database's, can bring a volume that the file does not name.
        let may_have_volumes = |text: &String| {
            ["volumes", "image", "include", "extends"]
                .iter()
                .any(|it| text.contains(it))
        };
        let texts = if named.is_empty() { usual } else { own };
        !texts.is_empty() && !texts.iter().any(may_have_volumes)
    }
}

/// The keys under a Compose file's own `volumes`.
fn volumes(text: &str) -> impl Iterator<Item = &str> {
    section(text, "volumes:").filter_map(|line| Some(line.split_once(':')?.0.trim()))
}

/// The lines under a key at the top of a YAML file.
fn section<'a>(text: &'a str, key: &str) -> impl Iterator<Item = &'a str> {
    let lines = text.lines().skip_while(move |line| !line.starts_with(key));
    (lines.skip(1)).take_while(|line| line.is_empty() || line.starts_with([' ', '#']))
}
