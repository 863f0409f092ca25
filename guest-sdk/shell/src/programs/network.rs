//! Clients of servers and databases.

use super::{LOAD, Output, Program, READ, Role, TEXT, Then, WRITE, custom, program, wrapper};
use crate::analysis::QueryLanguage::{Mongo, Redis, Sql};
use crate::analysis::{Action, WriteMode};
use crate::flow::Sink;
use crate::inline::Language;
use crate::options::Call;
use crate::shell::Shell;
use crate::text::{DOWNLOADED, UNKNOWN, file_name, in_list, is_known, join};

const SQL: Role = Role::Query(Sql);

#[rustfmt::skip]
pub(super) const PROGRAMS: &[Program] = &[
    custom("curl", curl).options(&[
        ("-o --output -X --request -u --user -A --user-agent -w --write-out -m --max-time -x --proxy -e -b -c \
          --connect-timeout --retry --data-raw --proto --resolve", TEXT),
        ("-d --data --data-binary --data-ascii --data-urlencode --json -F --form -H --header", Role::Upload),
        ("-T --upload-file", READ),
        ("-E --cert --key --cacert -K --config --netrc-file", LOAD),
    ]),
    custom("wget", wget).options(&[
        ("-O --output-document -P --directory-prefix -o -t -T -U --header --post-data", TEXT),
        ("--post-file --body-file -i --input-file", READ),
    ]),
    program("http https xh httpie", Role::Upload).options(&[("-a --auth", TEXT), ("-o --output", WRITE)]).prints(Output::Download),
    program("telnet lynx w3m fetch", TEXT).prints(Output::Download),
    custom("socat", socat),
    program("nc ncat netcat", TEXT).options(&[("-e -c", super::SHELL)]).prints(Output::Download),
    program("dig drill", TEXT).options(&[("-f", READ), ("-k", LOAD)]),
    program("host nslookup ping", TEXT),
    program("mail mailx mutt sendmail", TEXT).options(&[("-a -A", READ)]),
    custom("aws gsutil gcloud az rclone s3cmd mc", cloud).options(&[("--exclude --include -x --key --query --name -n", TEXT), ("--key-file", LOAD), ("--file --body", READ)]),
    custom("hf huggingface-cli", hugging_face).options(&[("--repo-type --revision --include --exclude --commit-message --token", TEXT)]),
    custom("surge", |shell, call| send_folder(shell, call.operands.first().unwrap_or(&"."))),
    custom("netlify", netlify).options(&[("-d --dir", TEXT)]),
    custom("http.server", serve_folder).options(&[("-b --bind -d --directory", TEXT)]),
    wrapper("gh", Then::Subcommand("gh")),
    program("gh:gist", READ).options(&[("-d --desc -f --filename", TEXT)]),
    program("gh:api", TEXT).options(&[("-F --field", Role::Upload), ("--input", READ)]).prints(Output::Download),
    custom("gh:release", release).options(&[("-t --title -n --notes -R --repo --target", TEXT), ("-F --notes-file", READ)]),
    program("gh:*", TEXT).options(&[("-t --title -b --body -m -n --notes", TEXT), ("-F --body-file --notes-file", READ)]),
    custom("openssl", openssl).options(&[("-in -out -keyout -key -inkey -signkey -CAkey -cert -CAfile -subj", TEXT)]),
    custom("ssh-keygen", ssh_keygen).options(&[("-f -t -b -C -N -P -R -F -E", TEXT)]),

    custom("psql pgcli", psql).options(&[("-h --host -p --port -U --user --username -d --dbname -v --set --variable -F -L -P -R -T -c --command -f --file", TEXT), ("-o --output", WRITE)]),
    program("mysql mariadb mycli cqlsh cockroach trino", TEXT).options(&[("-h -P -u -D -S", TEXT), ("-e --execute", SQL)]).query_language(Sql),
    program("sqlcmd snowsql snow clickhouse clickhouse-client", TEXT).options(&[("-Q -q --query", SQL)]).query_language(Sql),
    program("bq turso usql sqlplus", SQL).options(&[("-c", SQL)]).query_language(Sql),
    custom("sqlite3 sqlite duckdb litecli", embedded_database).options(&[("-cmd -c -s -separator -init", TEXT)]),
    program("wrangler", TEXT).options(&[("--command", SQL), ("--file", Role::QueryFile(Sql))]),
    custom("mongosh mongo", mongo).options(&[("--eval", Role::Query(Mongo)), ("-f --file", Role::QueryFile(Mongo))]).query_language(Mongo),
    custom("redis-cli valkey-cli keydb-cli", redis)
        .options(&[("-h -p -a -n -u -s -r -i --user --pass --pattern --cert --key --cacert", TEXT)])
        .query_language(Redis),
];

/// Each operand is an address, such as `TCP:HOST:PORT`, `OPEN:FILE` or `EXEC:COMMAND`.
fn socat(shell: &mut Shell, call: &Call) -> String {
    for (kind, rest) in call
        .operands
        .iter()
        .filter_map(|address| address.split_once(':'))
    {
        let value = rest
            .split(',')
            .next()
            .unwrap_or(rest)
            .replace(['"', '\'', '\\'], "");
        match kind.to_ascii_uppercase().as_str() {
            "OPEN" | "FILE" | "GOPEN" => shell.record_file(Action::Read, &value, false),
            "EXEC" | "SYSTEM" => drop(shell.code(Language::Shell, &value, &[])),
            _ => {}
        }
    }
    download(shell, "-")
}

/// A folder that is served to other machines on purpose counts as sent to them.
fn serve_folder(shell: &mut Shell, call: &Call) -> String {
    match call.value("-b --bind") {
        Some("0.0.0.0" | "::") => send_folder(shell, call.value("-d --directory").unwrap_or(".")),
        _ => UNKNOWN.into(),
    }
}

fn netlify(shell: &mut Shell, call: &Call) -> String {
    match call.value("-d --dir").filter(|_| call.has_arg("deploy")) {
        Some(folder) => send_folder(shell, folder),
        None => shell.unknown_program(call.args),
    }
}

fn hugging_face(shell: &mut Shell, call: &Call) -> String {
    match call.operands.as_slice() {
        ["upload" | "upload-large-folder", _, path, ..] => send_folder(shell, path),
        _ => shell.unknown_program(call.args),
    }
}

/// `gh release upload TAG FILE…`. A file can have a label after `#`.
fn release(shell: &mut Shell, call: &Call) -> String {
    if let ["create" | "upload", _tag, files @ ..] = call.operands.as_slice() {
        for path in files.iter().filter_map(|it| it.split('#').next()) {
            shell.record_file(Action::Read, path, false);
        }
    }
    UNKNOWN.into()
}

fn send_folder(shell: &mut Shell, folder: &str) -> String {
    let start = shell.analysis.files.len();
    shell.record_file(Action::Read, folder, true);
    let tags = shell.tag_files(start);
    shell.flow_into(Sink::Network, &tags);
    UNKNOWN.into()
}

/// The name under which `address` is saved.
fn saved_name(address: &str) -> &str {
    file_name(address.split(['?', '#']).next().unwrap_or(address))
}

fn curl(shell: &mut Shell, call: &Call) -> String {
    for address in &call.operands {
        if let Some(path) = address.strip_prefix("file://") {
            shell.record_file(Action::Read, path, false);
        }
    }
    let mut targets = call.values("-o --output");
    if call.has("-O --remote-name") {
        targets.extend(call.operands.iter().map(|address| saved_name(address)));
    }
    targets.extend(targets.is_empty().then_some("-"));
    targets.iter().map(|path| download(shell, path)).collect()
}

fn wget(shell: &mut Shell, call: &Call) -> String {
    if let Some(target) = call.value("-O --output-document") {
        return download(shell, target);
    }
    let folder = call.value("-P --directory-prefix").unwrap_or(".");
    let names = call.operands.iter().map(|address| saved_name(address));
    names
        .map(|name| download(shell, &format!("{folder}/{name}")))
        .collect()
}

/// `… cp FROM TO`, between files and buckets.
fn cloud(shell: &mut Shell, call: &Call) -> String {
    let is_verb = |word: &&str| in_list("cp mv sync rsync copy put cat", word);
    match call.operands.split(is_verb).nth(1) {
        Some([from]) if from.contains(':') => download(shell, "-"),
        Some([from, to, ..]) if from.contains(':') && !to.contains(':') => {
            let mirrors = call
                .has("--delete --remove --delete-removed --delete-unmatched-destination-objects")
                || call.has_arg("rsync") && call.has("-d")
                || (shell.analysis.runs.last()).is_some_and(|run| run.matches("rclone sync"));
            if mirrors && !call.has_arg("-n") && !call.has("--dryrun --dry-run") {
                shell.record_file(Action::Delete, &format!("{to}/**/{UNKNOWN}"), false);
            }
            download(shell, to)
        }
        Some([from, ..]) if !from.contains(':') => {
            shell.record_file(Action::Read, from, true);
            UNKNOWN.into()
        }
        _ => UNKNOWN.into(),
    }
}

fn openssl(shell: &mut Shell, call: &Call) -> String {
    let shows_key = !call.has_arg("-pubout") && !call.has_arg("-noout") || call.has_arg("-text");
    let is_public = in_list(
        "x509 req crl verify s_client",
        call.operands.first().unwrap_or(&""),
    );
    let action = if shows_key && !is_public {
        Action::Read
    } else {
        Action::Load
    };
    shell.record_files(action, &call.values("-in"));
    for path in call.values("-out -keyout") {
        shell.record_write_as(WriteMode::Replace, path);
    }
    shell.output(Output::Unknown, &[])
}

fn ssh_keygen(shell: &mut Shell, call: &Call) -> String {
    let action = match call.has("-l -y -F -R -e -B -L -Y") {
        true => Action::Load,
        false => Action::Write,
    };
    shell.record_files(action, &call.values("-f"));
    UNKNOWN.into()
}

fn psql(shell: &mut Shell, call: &Call) -> String {
    let is_set = |name: &&str| shell.variables.get(name).is_some();
    let is_elsewhere = ["PGHOST", "PGHOSTADDR", "PGSERVICE"].iter().any(is_set);
    shell.context.database = (local_database(call).filter(|_| !is_elsewhere)).map(Into::into);
    for (name, value) in &call.options {
        let role = match name.as_str() {
            "-c" | "--command" => SQL,
            "-f" | "--file" => Role::QueryFile(Sql),
            _ => continue,
        };
        shell.apply_role(role, value.unwrap_or_default(), false, call);
    }
    shell.query(Sql, &shell.context.stdin.clone());
    UNKNOWN.into()
}

/// The name of the database that `psql` opens, if that is on the machine where it runs. It is empty for
/// the default one.
fn local_database<'a>(call: &Call<'a>) -> Option<&'a str> {
    let named = (call.value("-d --dbname"))
        .or(call.operands.first().copied())
        .unwrap_or_default();
    let (host, name) = match named.split_once("://") {
        Some((_, address)) => {
            let (authority, name) = address.split_once('/')?;
            (authority.rsplit('@').next()?.split(':').next(), name)
        }
        None => (call.value("-h --host"), named),
    };
    // Further settings of a connection can name another host.
    (host.is_none_or(|it| in_list("localhost 127.0.0.1", it))
        && is_known(named)
        && !name.contains(['=', '/']))
    .then_some(name)
}

fn embedded_database(shell: &mut Shell, call: &Call) -> String {
    if let [file, queries @ ..] = call.operands.as_slice()
        && *file != ":memory:"
    {
        shell.record_file(Action::Read, file, false);
        shell.context.database = shell.resolve(file).pop().map(Into::into);
        let input = shell.context.stdin.clone();
        for query in [queries, &call.values("-cmd -c -s"), &[&*input]].concat() {
            shell.query(Sql, query);
        }
    }
    UNKNOWN.into()
}

fn mongo(shell: &mut Shell, call: &Call) -> String {
    for path in call.operands.iter().filter(|it| it.ends_with(".js")) {
        shell.query_file(Mongo, path);
    }
    UNKNOWN.into()
}

fn redis(shell: &mut Shell, call: &Call) -> String {
    shell.query(Redis, &join(&call.operands, ' '));
    // If the command lists keys, its output is the glob that selects them.
    match call.operands.as_slice() {
        [command, glob] if command.eq_ignore_ascii_case("keys") => format!("{glob}\n"),
        [] if call.has("--scan") => format!("{}\n", call.value("--pattern").unwrap_or("*")),
        _ => UNKNOWN.into(),
    }
}

/// Records a download to `path`. If `path` is standard output, returns the content instead.
fn download(shell: &mut Shell, path: &str) -> String {
    let content = format!("{DOWNLOADED}\n");
    if matches!(path, "-" | "/dev/stdout") {
        return content;
    }
    shell.record_write(path, &content, false);
    String::new()
}
