//! Programs that run another.

use super::Role::{EnvFile, Folder, Variable};
use super::Then::{Command, Line, Subcommand};
use super::{LOAD, Place, Program, Role, SHELL, TEXT, custom, program, wrapper};
use crate::analysis::Action;
use crate::flow::tagged;
use crate::inline::Language;
use crate::options::Call;
use crate::shell::Shell;
use crate::text::{UNKNOWN, file_name, in_list, join};

const CONTAINER: &[(&str, Role)] = &[
    (
        "-u --user -w --workdir -v --volume -p --publish -l --label -h --hostname -m --memory --name --network --net \
      --mount --platform --entrypoint --cpus --gpus --device --add-host --cap-add --cap-drop --restart --pull \
      --security-opt --shm-size --tmpfs --ulimit --index --health-cmd --volumes-from --link",
        TEXT,
    ),
    ("-e --env", Variable),
    ("--env-file", EnvFile),
];
const CLUSTER: &[(&str, Role)] = &[
    (
        "-n --namespace -c --container --context --cluster --image --as -s --server",
        TEXT,
    ),
    ("--kubeconfig", LOAD),
];

#[rustfmt::skip]
pub(super) const PROGRAMS: &[Program] = &[
    wrapper("command builtin exec noglob nocorrect", Command(0)).options(&[("-a", TEXT)]).builtin(),
    wrapper("sudo doas run0 pkexec", Command(0)).options(&[("-u --user -g --group -h --host -p --prompt -C -R -T -U -r -t", TEXT), ("-D --chdir", Folder)]).no_op("-l --list"),
    custom("su", su).options(&[("-c --command -s --shell -g", TEXT)]),
    wrapper("runuser", Command(0)).options(&[("-u --user -l -g", TEXT), ("-c --command", SHELL)]),
    wrapper("env", Command(0)).options(&[("-u --unset", TEXT), ("-C --chdir", Folder), ("-S --split-string", SHELL)]),
    wrapper("nohup setsid unbuffer chronic busybox toybox caffeinate fakeroot unshare cross-env torsocks proxychains xcrun shx sail symfony", Command(0)),
    // `-e` is left out on purpose. Otherwise the last letter of `-arm64e` would take a value.
    wrapper("arch", Command(0)).options(&[("-arch -d", TEXT)]),
    wrapper("sandbox-exec", Command(0)).options(&[("-f -n -p -D", TEXT)]),
    wrapper("nice ionice stdbuf time gtime", Command(0)).options(&[("-n -c -i -o -e -f --adjustment --format --output", TEXT)]),
    wrapper("strace ltrace valgrind xvfb-run systemd-run nsenter", Command(0)).options(&[("-o -e -p -s -u -t --unit --target", TEXT)]),
    wrapper("timeout gtimeout", Command(1)).options(&[("-s --signal -k --kill-after", TEXT)]),
    wrapper("repeat taskset chrt chroot gosu su-exec", Command(1)),
    wrapper("flock script", Command(1)).options(&[("-w --timeout -E", TEXT), ("-c --command", SHELL)]),
    custom("rtk", rtk),
    wrapper("sshpass", Command(0)).options(&[("-p", TEXT), ("-f", LOAD)]),
    custom("dotenv dotenvx env-cmd", dotenv),
    wrapper("watch", Line(0)).options(&[("-n --interval", TEXT)]),
    wrapper("at batch", Line(usize::MAX)),
    program("hyperfine concurrently", SHELL).options(&[("-w --warmup -r --runs -n --names -c", TEXT), ("-p --prepare", SHELL)]),
    program("nix-shell nodemon", TEXT).options(&[("--run --command --exec -x", SHELL)]),
    program("ansible", TEXT).options(&[("-a --args", SHELL)]),
    wrapper("tmux", Subcommand("tmux")),
    wrapper("tmux:new tmux:new-session tmux:new-window tmux:split-window", Line(0)).options(&[("-s -n -t -x -y", TEXT), ("-c", Folder)]),
    wrapper("screen", Command(0)).options(&[("-S", TEXT)]),

    wrapper("npx bunx uvx pnpx dlx npm:exec npm:x env:run env:exec", Command(0)).options(&[
        ("-p --package --from --with --python --group --extra --project -n --name --filter -w --workspace --environment --service", TEXT),
        ("--env-file", EnvFile),
        ("-c --call", SHELL),
    ]),
    wrapper("npm", Subcommand("npm")).options(&[("-w --workspace", TEXT), ("--prefix", Folder)]),
    // These run a package's program when the word is not one of their own subcommands.
    wrapper("pnpm yarn", Command(0)).options(&[("--filter -F", TEXT), ("-C --dir --cwd", Folder)]),
    wrapper("uv poetry pipenv pipx pdm hatch rye pixi conda mamba micromamba bundle pyenv rbenv asdf railway", Subcommand("env"))
        .options(&[("--project", TEXT), ("--directory -C", Folder)]),
    wrapper("composer", Subcommand("composer")).options(&[("-d --working-dir", Folder)]),
    wrapper("direnv", Subcommand("direnv")),
    wrapper("direnv:exec", Command(1)),
    program("cargo rustup", TEXT),

    wrapper("ssh autossh", Line(1)).place(Place::Login).options(&[("-p -l -J -L -R -D -W -b -c -e -m -S -O", TEXT), ("-o", Role::SshOption), ("-i -F", LOAD)]),
    wrapper("docker podman nerdctl docker:container", Subcommand("docker")).options(&[("-H --host -c --context --config", TEXT)]),
    wrapper("docker-compose podman-compose docker:compose", Subcommand("compose"))
        .options(&[("-f --file -p --project-name --profile --project-directory", TEXT), ("--env-file", LOAD)]),
    wrapper("docker:exec docker:run compose:exec compose:run", Command(1)).place(Place::Container).options(CONTAINER),
    wrapper("kubectl oc k", Subcommand("kubectl")).options(CLUSTER),
    wrapper("kubectl:exec kubectl:run kubectl:debug kubectl:rsh", Command(1)).place(Place::Container).options(CLUSTER),
    wrapper("heroku", Subcommand("heroku")),
    wrapper("heroku:run", Line(0)).place(Place::Container).options(&[("-a --app", TEXT)]),
    program("heroku:pg:psql", TEXT).options(&[("-c --command", Role::Query(crate::analysis::QueryLanguage::Sql))]),
];

fn su(shell: &mut Shell, call: &Call) -> String {
    match call.value("-c --command") {
        Some(code) => shell.code(Language::Shell, code, &[]),
        None => shell.code_from_input(Language::Shell, &[]),
    }
}

/// Several programs have this name. Each loads `.env` unless it is told of another file.
fn dotenv(shell: &mut Shell, call: &Call) -> String {
    let (mut files, mut prints, mut rest) = (Vec::new(), false, call.args);
    // A verb such as `get` is followed by names, and by no command.
    let mut has_command = true;
    while let [word, after @ ..] = rest {
        rest = match (word.as_str(), after) {
            ("--", _) => {
                rest = after;
                break;
            }
            ("-e" | "-f" | "--file" | "--env-file", [file, after @ ..]) => {
                files.push(file.as_str());
                after
            }
            ("-c" | "-v" | "--format" | "--log-level", [value, after @ ..]) if value != "--" => {
                prints |= word == "--log-level" && value == "debug";
                after
            }
            ("-p" | "get" | "list" | "--debug", _) => {
                (prints, has_command) = (true, has_command && word == "--debug");
                after
            }
            (word, _) if in_list("run always never auto", word) || word.starts_with('-') => {
                files.extend(
                    ["--file=", "--env-file="]
                        .iter()
                        .find_map(|it| word.strip_prefix(it)),
                );
                after
            }
            // Dotenvx takes several files after one option. A command can have a `--` of its own, so
            // that does not tell where they end.
            (word, _) if !files.is_empty() && is_env_file(word) => {
                files.push(word);
                after
            }
            _ if has_command => break,
            _ => after,
        };
    }
    files.extend(files.is_empty().then_some(".env"));
    let start = shell.analysis.files.len();
    match prints {
        true => shell.record_files(Action::Read, &files),
        false => files.iter().for_each(|file| shell.export_file(file)),
    }
    let shown = shell.tag_files(start);
    match rest {
        [] => format!("{UNKNOWN}{shown}\n"),
        command => tagged(shell.command(command), &shown),
    }
}

fn is_env_file(path: &str) -> bool {
    let name = file_name(path);
    name.starts_with(".env") || name.ends_with(".env")
}

/// `rtk` runs a command and shortens its output for an agent. A few verbs are its own.
fn rtk(shell: &mut Shell, call: &Call) -> String {
    let start = call.args.iter().position(|arg| !arg.starts_with('-'));
    match call
        .args
        .get(start.unwrap_or(usize::MAX)..)
        .unwrap_or_default()
    {
        [] => UNKNOWN.into(),
        [verb, rest @ ..] if in_list("err summary test", verb) => shell.script(&join(rest, ' ')),
        [verb, rest @ ..] if verb == "proxy" => shell.command(rest),
        [verb, rest @ ..] if verb == "read" => shell.command(&[&["cat".into()], rest].concat()),
        command => shell.command(command),
    }
}
