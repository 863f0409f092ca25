use crate::{analyze, assert_all, summary};

#[test]
fn a_command_is_found_wherever_bash_would_run_it() {
    for template in [
        "a; X",
        "a && X",
        "a || X",
        "a | X",
        "X & a",
        "(X)",
        "{ X; }",
        "! X",
        "time X",
        "coproc X",
        "if X; then a; fi",
        "if a; then b; elif c; then X; fi",
        "if a; then b; else X; fi",
        "while X; do a; done",
        "until a; do X; done",
        "for i in a b; do X; done",
        "for ((;i<2;)); do X; done",
        "select i in a; do X; done",
        "case a in b) ;; *) X;; esac",
        "f() { X; }; f",
        "function f { X; }",
        "a $(X)",
        "a \"b $(X)\"",
        "a `X`",
        "a \"`X`\"",
        "a `b \\`X\\``",
        "a <(X)",
        "a >(X)",
        "v=$(X)",
        "v=(a $(X))",
        "v[$(X)]=1",
        "export v=$(X)",
        "a > $(X)",
        "a <<< $(X)",
        "a <<E\n$(X)\nE",
        "a <<-E\n\t`X`\n\tE",
        "a <<E\n${v:-$(X)}\nE",
        "a <<E\n$(case a in a) X;; esac)\nE",
        "a ${v:-$(X)}",
        "a ${v:-\"$(X)\"}",
        "a \"${v:-'$(X)'}\"",
        "a ${v#$(X)}",
        "a ${v/b/$(X)}",
        "a ${v:$(X)}",
        "a ${v[$(X)]}",
        "a ${#v[$(X)]}",
        "a ${ X; }",
        "a $(( $(X) + 1 ))",
        "a $[$(X)]",
        "a $((X) )",
        "(( $(X) ))",
        "[[ -n $(X) ]]",
        "[[ a =~ $(X) ]]",
        "case $(X) in a) ;; esac",
        "case a in $(X)) ;; esac",
        "for i in $(X); do a; done",
        "exit $(X)",
        "a {b,$(X)}",
        "a @(b|$(X))",
        "trap 'X' EXIT",
        "alias a='X'; a",
        "(rm() { a; }); X",
        "a {b ; X",
        "a {b,c}$(X)",
        "cat <<E \\\n| sh\nX\nE",
        "a <<E && X\nb\nE",
        "a <<E <<F\nb\nE\n$(X)\nF",
        "declare -A v=([a]=b # c;\n [d]=\"$(X)\")",
        "f(){ X;};f",
        "f() ( X ); f",
        "a ${a:-${a:-${a:-${a:-${a:-${a:-${a:-${a:-${a:-${a:-${a:-${a:-$(X)}}}}}}}}}}}}",
        "\u{feff}a\r\nX\r\n",
        "a <<E\r\nb\r\nE\r\nX",
        "a # b\nX",
        "a \\\n b; X",
    ] {
        let found = summary(&template.replace('X', "rm x").replace("Erm xIT", "EXIT"));
        assert!(
            found.contains("Delete ./x") && !found.contains("Syntax"),
            "{template:?} gives {found}"
        );
    }
}

#[test]
fn a_backslash_in_a_declared_array_hides_nothing() {
    assert!(summary(r"local v=(\\ $(rm x))").contains("Delete ./x"));
}

#[test]
fn text_is_not_a_command() {
    for line in [
        "echo rm x",
        "echo '$(rm x)'",
        "echo \"\\$(rm x)\"",
        "a # ; rm x",
        "grep 'rm x' -",
        "git commit -m 'rm x'",
        "cat <<'E'\n$(rm x)\nrm x\nE",
        "cat <<E\nrm x \\$(rm x)\nE",
        "git commit -m \"$(cat <<'E'\nrm x; it's `rm x` )\nE\n)\"",
        "a <<E; b <<-'F'\nE\n$(rm x)\nF",
        "cat <<\\E\n$(rm x)\nE",
        "command -v rm x",
        "bash -n -c 'rm x'",
        "sudo -l rm x",
        "echo 'rm x' | wc -l",
    ] {
        assert_eq!(summary(line), "", "{line:?}");
    }
}

#[test]
fn every_redirection_is_a_use_of_its_file() {
    assert_all(&[
        ("a > f", "Write ./f"),
        ("a >> f 2> g", "Write ./f, Write ./g"),
        ("a &> f", "Write ./f"),
        ("a &>> f", "Write ./f"),
        ("a >| f", "Write ./f"),
        ("a >& f", "Write ./f"),
        ("a < f", "Read ./f"),
        ("a 3<> f", "Read ./f, Write ./f"),
        ("exec {fd}> f", "Write ./f"),
        ("> f", "Write ./f"),
        ("v=$(<f)", "Read ./f"),
        ("g() { a; } > f; g", "Write ./f"),
        ("{ a; } > f", "Write ./f"),
        ("while read l; do a; done < f", "Read ./f"),
        ("a 2>&1 >&2 <&- <<< f", ""),
    ]);
}

#[test]
fn the_working_folder_follows_its_scope() {
    assert_all(&[
        ("cd a; rm x", "Delete ./a/x"),
        ("cd; rm x", "Delete ~/x"),
        ("cd a/b && rm ../x", "Delete ./a/x"),
        ("cd a; cd -; rm x", "Delete ./x"),
        (
            "pushd a; pushd b; popd; rm x; popd; rm y",
            "Delete ./a/x, Delete ./y",
        ),
        ("pushd a; pushd=1; popd; rm x", "Delete ./x"),
        ("(cd a); cd b | c; cd d & rm x", "Delete ./x"),
        ("sh -c 'cd a'; v=$(cd b); rm x", "Delete ./x"),
        ("f() { cd a; }; f; rm x", "Delete ./a/x"),
        ("cd a || exit; rm x", "Delete ./a/x"),
        (
            "if t; then cd a; rm x; fi; rm y",
            "Delete ./a/x, Delete ./a/y, Delete ./y",
        ),
        ("[ -d a ] && cd a; rm x", "Delete ./a/x, Delete ./x"),
        ("cd $(a); rm x", "Delete ?/x"),
        (
            "env -C a rm x; git -C b add y; rm z",
            "Delete ./a/x, Read ./b/y, Delete ./z",
        ),
    ]);
}

#[test]
fn words_get_their_values() {
    assert_all(&[
        (
            "rm ~ ~/a $HOME/b \"${PWD}\"/c '~'",
            "Delete ~, Delete ~/a, Delete ~/b, Delete ./c, Delete ./~",
        ),
        (
            "rm a/{b,c{d,e}} *.o",
            "Delete ./a/b, Delete ./a/cd, Delete ./a/ce, Delete ./*.o",
        ),
        (
            "v='a b'; rm $v \"$v\"",
            "Delete ./a, Delete ./b, Delete ./a b",
        ),
        (
            "v=(a 'b c'); v+=(d); rm \"${v[@]}\"",
            "Delete ./a, Delete ./b c, Delete ./d",
        ),
        ("v=a; v=b c; rm $v", "Delete ./a"),
        ("v=r; ${v}m ${u:-x} ${HOME%/*}", "Delete ./x, Delete /home"),
        (
            "if t; then v=a; else v=b; fi; rm $v",
            "Delete ./a, Delete ./b",
        ),
        ("for v in a b; do rm $v; done", "Delete ./a, Delete ./b"),
        (
            "printf '%s\\n' a b | while read v; do rm $v; done",
            "Delete ./a, Delete ./b",
        ),
        ("f() { rm \"$2\"; }; f a b", "Delete ./b"),
        (
            "rm $(dirname $(pwd)) $(mktemp) $(a)",
            "Delete ~, Delete /tmp/tmp.3?, Delete ?",
        ),
        (
            "$'\\x72m' \\x; $SUDO r''m y; $(which rm) z",
            "Delete ./x, Delete ./y, Delete ./z",
        ),
    ]);
}

#[test]
fn a_variable_that_is_never_set_may_be_empty() {
    let if_unset = |line| analyze(line).files.remove(0).if_unset;
    assert_eq!(if_unset("rm -r \"$OUT\"/*").as_deref(), Some("/*"));
    assert_eq!(
        if_unset("cd $OUT && sh -c 'rm -r usr'").as_deref(),
        Some("/usr")
    );
    for line in [
        "set +o nounset; rm -r $OUT/*",
        "set -u; set +u; rm -r $OUT/*",
        "set -u; set -e +u; rm -r $OUT/*",
        "set -u; bash -c 'rm -r $OUT/*'",
    ] {
        assert_eq!(if_unset(line).as_deref(), Some("/*"), "{line}");
    }
    for line in [
        "rm -r \"${OUT:?}\"/*",
        "set +e -o pipefail -o nounset; rm -r $OUT/*",
        "set -u; bash -c 'set +u'; rm -r $OUT/*",
        "set -eu; rm -r $OUT/*",
        "OUT=$(a); rm -r $OUT/*",
        "rm -r $OUT",
    ] {
        assert_eq!(if_unset(line), None, "{line}");
    }
}

#[test]
fn only_a_function_that_forks_itself_for_ever_is_a_bomb() {
    assert_all(&[
        (":(){ :|:& };:", "bomb"),
        ("a() { b & }; b() { a; a; }; a", "bomb"),
        ("while true; do sh & done", "bomb"),
        ("walk() { ls | while read d; do walk; done; }; walk", ""),
        ("ls() { command ls | sort; }; ls", ""),
        ("while true; do poll & sleep 5; done", ""),
    ]);
}
