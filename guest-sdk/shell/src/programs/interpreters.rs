//! Shells and other interpreters.

use super::Role::Code;
use super::Then::{Script, Subcommand};
use super::{LOAD, Program, Role, SHELL, TEXT, program, wrapper};
use crate::inline::Language::{JavaScript, Other, Perl, Php, Python, Ruby, Shell};

#[rustfmt::skip]
pub(super) const PROGRAMS: &[Program] = &[
    wrapper("sh bash zsh dash ksh mksh ash fish csh tcsh", Script(Shell)).options(&[("-o -O", TEXT), ("--rcfile --init-file", LOAD), ("--command", SHELL)]),
    wrapper("python pypy py ipython", Script(Python)).options(&[("-W -X", TEXT), ("-c", Code(Python)), ("-m", Role::Program)]),
    // As in `uv run -`.
    wrapper("-", Script(Python)),
    program("json.tool", super::WRITE).first(super::READ, "").options(&[("--indent", TEXT)]),
    wrapper("node nodejs tsx ts-node bun deno:run", Script(JavaScript)).options(&[
        ("-r --require --import --loader --input-type", TEXT),
        ("--env-file", Role::EnvFile),
        ("-e --eval -p --print -pe", Code(JavaScript)),
    ]),
    wrapper("deno", Subcommand("deno")),
    program("deno:eval", Code(JavaScript)),
    wrapper("perl", Script(Perl)).options(&[("-I -M -m -F", TEXT), ("-e -E", Code(Perl))]).looping("-n -p -a -i"),
    wrapper("ruby", Script(Ruby)).options(&[("-I -r", TEXT), ("-e", Code(Ruby))]).looping("-n -p -i"),
    wrapper("lua luajit Rscript R julia elixir osascript groovy", Script(Other)).options(&[("-e", Code(Other))]),
    wrapper("php", Script(Php)).options(&[("-d -S -t", TEXT), ("-r", Code(Php))]),
];
