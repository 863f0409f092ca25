//! The programs that hookwall gives a script in place of bashkit's.

use bashkit::{Builtin, BuiltinContext, ExecResult, async_trait};

use crate::refusal::{Attempt, refuse};
use crate::script::Script;
use crate::{host, python, regex, syntax, tr};

type Ran = Result<ExecResult, Attempt>;

struct Program(Box<dyn Fn(&BuiltinContext) -> Ran + Send + Sync>);

#[async_trait]
impl Builtin for Program {
    async fn execute(&self, context: BuiltinContext<'_>) -> bashkit::Result<ExecResult> {
        let ran = self.0(&context).map_err(refuse);
        ran.map_err(|()| bashkit::Error::Cancelled)
    }
}

pub(crate) fn all(script: &Script) -> impl Iterator<Item = (&'static str, Box<dyn Builtin>)> {
    fn boxed(run: impl Fn(&BuiltinContext) -> Ran + Send + Sync + 'static) -> Box<dyn Builtin> {
        Box::new(Program(Box::new(run)))
    }
    let shows_matches = script.shows_matches();
    let all = [
        ("git", boxed(git)),
        // A script makes its log's folder. Appends go to the audit record, so none is needed.
        ("mkdir", boxed(|_| Ok(ExecResult::ok("")))),
        ("python", boxed(python::run)),
        ("python3", boxed(python::run)),
        ("readlink", boxed(realpath)),
        ("realpath", boxed(realpath)),
        ("tr", boxed(tr::run)),
        ("uname", boxed(uname)),
        (
            syntax::TRANSLATE,
            boxed(move |it| regex::of_operand(it.args, shows_matches).map(ExecResult::ok)),
        ),
    ];
    (all.into_iter()).chain((script.shell == "sh").then(|| ("echo", boxed(posix_echo))))
}

/// The `echo` of `sh` on Debian and macOS, which always acts on backslashes.
fn posix_echo(context: &BuiltinContext) -> Ran {
    let (words, end) = match context.args {
        [option, rest @ ..] if option == "-n" => (rest, ""),
        all => (all, "\n"),
    };
    let (text, mut output) = (words.join(" "), String::new());
    let mut chars = text.chars();
    while let Some(next) = chars.next() {
        let escaped = (next == '\\').then(|| chars.next()).flatten();
        match escaped.map(|it| (it, "abfnrtv\\".find(it))) {
            None => output.push(next),
            Some(('c', _)) => return Ok(ExecResult::ok(output)),
            Some((_, Some(at))) => output.extend("\x07\x08\x0c\n\r\t\x0b\\".chars().nth(at)),
            // The shells differ on these.
            Some((other @ ('0'..='7' | 'e' | 'x'), _)) => {
                return Err(format!("echo `\\{other}` in `sh`"));
            }
            Some((other, None)) => output.extend([next, other]),
        }
    }
    Ok(ExecResult::ok(output + end))
}

fn git(context: &BuiltinContext) -> Ran {
    let is_redirected =
        ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"].map(|it| context.env.contains_key(it));
    let output = host::git(&context.cwd.to_string_lossy(), context.args);
    let (status, stdout) = (output.filter(|_| !is_redirected.contains(&true)))
        .ok_or_else(|| format!("run `git {}`", context.args.join(" ")))?;
    Ok(ExecResult::with_code(stdout, status.into()))
}

fn realpath(context: &BuiltinContext) -> Ran {
    let has = |letter| {
        context
            .args
            .iter()
            .any(|it| it.starts_with('-') && it.contains(letter))
    };
    let (mut stdout, mut status) = (String::new(), 0);
    for path in context.args.iter().filter(|it| !it.starts_with('-')) {
        let resolved = host::resolve(&context.cwd.join(path).to_string_lossy());
        // Without an option, all but the last part must exist.
        let needed = match resolved.rsplit_once('/') {
            _ if has('m') => None,
            _ if has('e') => Some(&*resolved),
            parts => parts.map(|(folder, _)| folder).filter(|it| !it.is_empty()),
        };
        match !path.is_empty() && needed.is_none_or(|it| host::stat(it).is_ok()) {
            true => stdout += &format!("{resolved}\n"),
            false => status = 1,
        }
    }
    Ok(ExecResult::with_code(stdout, status))
}

fn uname(context: &BuiltinContext) -> Ran {
    match context.env.get("OSTYPE").map(String::as_str) {
        Some("linux-gnu") => Ok(ExecResult::ok("Linux\n")),
        Some("darwin") => Ok(ExecResult::ok("Darwin\n")),
        _ => Err("start `uname`".into()),
    }
}
