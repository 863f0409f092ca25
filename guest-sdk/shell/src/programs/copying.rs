//! Programs that copy, move, pack or unpack files.

use super::{LOAD, Output, Program, Role, SHELL, TEXT, custom};
use crate::analysis::{Action, WriteMode};
use crate::flow::{Sink, tagged};
use crate::options::Call;
use crate::shell::Shell;
use crate::text::{DOWNLOADED, UNKNOWN, file_name, is_known, without_markers};

#[rustfmt::skip]
pub(super) const PROGRAMS: &[Program] = &[
    custom("cp gcp install", copy).options(&[("-t --target-directory -m --mode -o --owner -g --group -S --suffix", TEXT)]),
    // These accept a folder without an option such as `-r`.
    custom("ln link ditto docker:cp compose:cp kubectl:cp", |shell, call| transfer(shell, call, Action::Read, false, true))
        .options(&[("-t --target-directory -S --suffix --namespace", TEXT)]),
    custom("scp", copy).options(&[("-P -J -l -c", TEXT), ("-o", Role::SshOption), ("-i -F", LOAD)]),
    custom("mv gmv git:mv", mv).options(&[("-t --target-directory -S --suffix", TEXT)]),
    custom("rsync", rsync).options(&[
        ("-e --rsh", SHELL),
        ("-f --filter --exclude --include --exclude-from --include-from --files-from --chmod --chown \
          --bwlimit --rsync-path --link-dest", TEXT),
    ]),
    custom("tar gtar bsdtar", tar).options(&[("-f --file -C --directory --exclude -X -T --files-from --transform --strip-components", TEXT), ("-I --use-compress-program --to-command -F --info-script --new-volume-script", SHELL)]),
    custom("zip", |shell, call| zip(shell, call, 0)),
    custom("7z 7za 7zz", seven_zip).options(&[("-o", TEXT)]),
    custom("unzip", |shell, call| unpack(shell, call.value("-d"))).options(&[("-d -P", TEXT)]).no_op("-l -t -v -p -c -Z"),
    custom("dd dcfldd", dd),
    custom("tee sponge", tee),
];

/// How far back in a pipeline to look for the command that made a list.
const MAX_FILTERS: usize = 8;
/// These list no file that git ignores, which is where secrets are.
const GIT_LISTS: &[&str] = &[
    "git diff",
    "git ls-files !-o|--others|-i|--ignored",
    "git ls-files --exclude-standard !-i|--ignored",
];

/// The path in an operand of the form `HOST:PATH` or `CONTAINER:PATH`.
fn remote_path(operand: &str) -> Option<&str> {
    let (host, path) = operand.split_once(':')?;
    (!host.contains(['/', '\\']) && !hookwall_glob::windows::is_absolute(operand)).then_some(path)
}

/// Records a use of `operand`, which may be remote.
fn record_operand(shell: &mut Shell, action: Action, operand: &str, recursive: bool) {
    match remote_path(operand) {
        Some(path) => {
            let home = &shell.home;
            let path = match path.starts_with('/') {
                true => path.into(),
                false => format!("{home}/{}", path.trim_start_matches('~')),
            };
            shell.with(
                |context| context.remote = true,
                |shell| shell.record_file(action, &path, recursive),
            );
        }
        None if action == Action::Write => shell.record_unknown_write(operand, recursive),
        None => shell.record_file(action, operand, recursive),
    }
}

/// Records a use of `source`, and returns its content.
fn take(shell: &mut Shell, action: Action, source: &str, recursive: bool) -> String {
    let start = shell.analysis.files.len();
    record_operand(shell, action, source, recursive);
    let content = match shell.content(source) {
        _ if remote_path(source).is_some() => format!("{DOWNLOADED}\n"),
        Some(content) => content.to_string(),
        None => format!("{UNKNOWN}\n"),
    };
    tagged(content, &shell.tag_files(start))
}

/// Puts `content` into `target`, which may be remote.
fn put(shell: &mut Shell, target: &str, content: &str) {
    match remote_path(target) {
        Some(_) => shell.flow_into(Sink::Network, content),
        None => shell.store(target, content, false),
    }
}

impl Shell<'_> {
    /// Says of the uses from `analysis.files[start]` on that their content comes from `source`.
    pub(crate) fn set_source(&mut self, start: usize, source: &str) {
        let place = self
            .resolve(source)
            .pop()
            .filter(|_| remote_path(source).is_none());
        for file in self.analysis.files.iter_mut().skip(start) {
            file.source = place.as_deref().map(without_markers);
        }
    }
}

/// Records that `source` is packed into `archive`, and returns what is printed.
fn pack(shell: &mut Shell, action: Action, source: &str, archive: &str) -> String {
    let content = take(shell, action, source, true);
    if archive == "-" {
        return content;
    }
    let start = shell.analysis.files.len();
    record_operand(shell, Action::Write, archive, false);
    shell.set_source(start, source);
    match shell.content(archive) {
        Some(earlier) => put(
            shell,
            archive,
            &tagged(content, &crate::flow::tags(&earlier)),
        ),
        None => put(shell, archive, &content),
    }
    String::new()
}

fn sources_and_target<'a>(call: &'a Call) -> Option<(&'a [&'a str], &'a str)> {
    if let Some(folder) = call.value("-t --target-directory") {
        return Some((&call.operands, folder));
    }
    let (target, sources) = call.operands.split_last()?;
    Some((sources, target))
}

/// Records a copy or a move. `recursive` says whether the sources are used recursively, and
/// `takes_folders` whether a whole folder may arrive at the target.
fn transfer(
    shell: &mut Shell,
    call: &Call,
    action: Action,
    recursive: bool,
    takes_folders: bool,
) -> String {
    let Some((sources, target)) = sources_and_target(call) else {
        return String::new();
    };
    // The line may make the folder first, so a target with no extension may be a file or a folder.
    let name = file_name(target);
    let is_folder = !call.has("-T --no-target-directory")
        && (sources.len() != 1
            || target.ends_with(['/', '.', ':'])
            || call.has("-t --target-directory")
            || remote_path(target).is_none() && shell.is_folder(target));
    let may_be_folder =
        is_folder || !name.trim_start_matches('.').contains('.') && !name.starts_with(".env");
    let is_run = |pattern| (shell.analysis.runs.last()).is_some_and(|run| run.matches(pattern));
    // To `ln`, `-n` only means not to follow a link at the target.
    let keeps = call.has("-i -b --no-clobber --interactive --backup --ignore-existing")
        || call.has("-n") && !is_run("ln")
        || is_run("ln|link !-f|--force");
    let mode = if keeps {
        WriteMode::Keep
    } else {
        WriteMode::Replace
    };
    for source in sources {
        let content = take(shell, action, source, recursive);
        let inside = |name: &str| match target.ends_with(':') {
            true => format!("{target}{name}"),
            false => format!("{target}/{name}"),
        };
        // To rsync and BSD's `cp`, a source with a final slash means the folder's contents.
        let copies_contents = recursive && action == Action::Read && source.ends_with('/');
        let name = file_name(remote_path(source).unwrap_or(source));
        let targets = [
            may_be_folder.then(|| (inside(name), takes_folders)),
            copies_contents.then(|| (inside(&UNKNOWN.to_string()), true)),
            (!is_folder).then(|| (target.into(), takes_folders)),
        ];
        for (path, recursive) in targets.into_iter().flatten() {
            let start = shell.analysis.files.len();
            record_operand(shell, Action::Write, &path, recursive);
            shell.set_mode(start, mode);
            shell.set_source(start, source);
            put(shell, &path, &content);
        }
    }
    String::new()
}

fn copy(shell: &mut Shell, call: &Call) -> String {
    let recursive = call.has("-r -R -a --recursive --archive");
    transfer(shell, call, Action::Read, recursive, recursive)
}

fn mv(shell: &mut Shell, call: &Call) -> String {
    transfer(shell, call, Action::Move, true, true)
}

fn rsync(shell: &mut Shell, call: &Call) -> String {
    let Some((sources, target)) = sources_and_target(call).filter(|_| !call.has("-n --dry-run"))
    else {
        return UNKNOWN.into();
    };
    let mirrors = call.options.iter().any(|it| it.0.starts_with("--del"));
    // Only what is on the list is sent.
    if let ([folder], Some(list)) = (sources, call.value("--files-from"))
        && remote_path(target).is_some()
        && remote_path(folder).is_none()
        && !call.has("--remove-source-files")
        && !mirrors
    {
        for path in listed_paths(shell, Some(list)) {
            let content = take(shell, Action::Read, &format!("{folder}/{path}"), true);
            put(shell, target, &content);
        }
        record_operand(shell, Action::Write, &format!("{target}/{UNKNOWN}"), true);
        return String::new();
    }
    for source in sources {
        if mirrors {
            let inside = if source.ends_with('/') {
                ""
            } else {
                file_name(source)
            };
            let stale = format!("{target}/{inside}/**/{UNKNOWN}");
            let start = shell.analysis.files.len();
            record_operand(shell, Action::Delete, &stale, false);
            shell.set_source(start, source);
        }
        if call.has("--remove-source-files") {
            record_operand(shell, Action::Move, source, true);
        }
    }
    copy(shell, call)
}

fn tar(shell: &mut Shell, call: &Call) -> String {
    // In the old form, the first argument is letters without a dash.
    let first = call.args.first().map_or("", String::as_str);
    let letters = if first.starts_with('-') { "" } else { first };
    let mut operands = call
        .operands
        .iter()
        .copied()
        .skip(usize::from(!letters.is_empty()));
    let archive = if letters.contains('f') {
        operands.next()
    } else {
        call.value("-f --file")
    };
    let archive = archive.unwrap_or("-");
    let folder = call.value("-C --directory").unwrap_or(".");
    let in_folder = |path: &str| match path.starts_with('/') {
        true => path.into(),
        false => format!("{folder}/{path}"),
    };

    if letters.contains(['c', 'r', 'u']) || call.has("-c -r -u --create --append --update") {
        let action = if call.has("--remove-files") {
            Action::Move
        } else {
            Action::Read
        };
        let listed = listed_paths(shell, call.value("-T --files-from"));
        if letters.contains('c') || call.has("-c --create") {
            shell.record_write_as(WriteMode::Replace, archive);
        }
        return (operands.chain(listed.iter().map(String::as_str)))
            .map(|path| pack(shell, action, &in_folder(path), archive))
            .collect();
    } else if letters.contains('x') || call.has("-x --extract --get") {
        unpack(shell, Some(folder));
        operands.for_each(|path| shell.record_unknown_write(&in_folder(path), true));
    } else if !letters.contains('t') && !call.has("-t --list") {
        // The mode comes from somewhere else, such as `TAR_OPTIONS`.
        operands.for_each(|path| shell.record_file(Action::Read, &in_folder(path), true));
    }
    shell.output(Output::Unknown, &[archive])
}

/// `verbs` is the number of operands before the archive.
fn zip(shell: &mut Shell, call: &Call, verbs: usize) -> String {
    let included = call
        .args
        .iter()
        .take_while(|arg| !matches!(arg.as_str(), "-x" | "--exclude"));
    let mut paths = included
        .filter(|arg| !arg.starts_with('-') || *arg == "-")
        .skip(verbs);
    let archive = paths.next().map_or("-", String::as_str);
    let listed = listed_paths(shell, call.has_arg("-@").then_some("-"));
    (paths.chain(&listed))
        .map(|path| pack(shell, Action::Read, path, archive))
        .collect()
}

/// The paths in the file `list`. Where the line does not show them, any may be among them.
fn listed_paths(shell: &mut Shell, list: Option<&str>) -> Vec<String> {
    let Some(list) = list else {
        return Vec::new();
    };
    let Some(text) = shell.content(list) else {
        return vec![".".into()];
    };
    let mut earlier = shell.analysis.runs.iter().rev().skip(1).take(MAX_FILTERS);
    let lister = earlier.find(|run| !run.matches("grep|head|sort|tail|uniq"));
    let is_from_git = lister.is_some_and(|run| GIT_LISTS.iter().any(|it| run.matches(it)));
    let widened = |path: &str| match path.split_once("**/") {
        _ if is_from_git || is_known(path) && !path.ends_with("**/*") => path.into(),
        Some((folder, _)) if is_known(folder) => format!("{folder}."),
        _ => ".".into(),
    };
    shell.arguments(text.lines().map(widened))
}

fn seven_zip(shell: &mut Shell, call: &Call) -> String {
    match call.operands.first() {
        Some(&("x" | "e")) => unpack(shell, call.value("-o")),
        _ => zip(shell, call, 1),
    }
}

/// Records that files of unknown names are written into `folder`, or into the working folder.
fn unpack(shell: &mut Shell, folder: Option<&str>) -> String {
    shell.record_unknown_write(&format!("{}/{UNKNOWN}", folder.unwrap_or(".")), true);
    UNKNOWN.into()
}

fn dd(shell: &mut Shell, call: &Call) -> String {
    let value = |key| {
        call.operands
            .iter()
            .rev()
            .find_map(|it| it.strip_prefix(key))
    };
    let from = value("if=").unwrap_or("-");
    shell.record_file(Action::Read, from, false);
    let content = shell.output(Output::Input, &[from]);
    let Some(to) = value("of=") else {
        return content;
    };
    shell.record_write(to, &content, false);
    String::new()
}

fn tee(shell: &mut Shell, call: &Call) -> String {
    let content = shell.output(Output::Input, &[]);
    for path in &call.operands {
        shell.record_write(path, &content, call.has("-a --append"));
    }
    content
}
