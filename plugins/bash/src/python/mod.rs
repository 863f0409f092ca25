//! `python3 -c`, for the few lines with which a script reads its payload.
//!
//! This knows only JSON's values and a handful of functions. All else is refused, and no `except`
//! catches that.

mod evaluate;
mod parse;
mod tokens;

use bashkit::{BuiltinContext, ExecResult};

use crate::programs::UNKNOWN;
use crate::refusal::Attempt;
use evaluate::{Process, Stop};
use parse::Statement;

pub(crate) fn check(arguments: &[String]) -> Result<(), Attempt> {
    program(arguments).map(drop)
}

fn program(arguments: &[String]) -> Result<Vec<Statement>, Attempt> {
    match arguments {
        [option, code, ..] if option == "-c" => parse::program(&code.replace(UNKNOWN, "a"))
            .map_err(|what| format!("use {what} in `python3 -c`")),
        _ => Err("start Python without `-c`".into()),
    }
}

pub(crate) fn run(context: &BuiltinContext) -> Result<ExecResult, Attempt> {
    let stdin = context.stdin_text_lossy().unwrap_or_default();
    let arguments = context.args.get(2..).unwrap_or_default();
    let mut process = Process::new(&stdin, arguments, context.env);
    let (status, stderr) = match process.run(&program(context.args)?) {
        Ok(()) => (0, String::new()),
        Err(Stop::Exit(status)) => (status, String::new()),
        Err(Stop::Raise(error)) => (1, format!("{}\n", error.name())),
        Err(Stop::Refuse(what)) => return Err(format!("use {what} in `python3 -c`")),
    };
    let mut result = ExecResult::with_code(process.stdout, status);
    result.stderr = stderr.into();
    Ok(result)
}
