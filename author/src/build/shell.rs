//! What a script in Bash takes from its surroundings in ways that the sandbox cannot notice.

use crate::pattern::has;

const ALL_VARIABLES: &str = r"(?m)(^|[ (])(env|set|export -p) *\| *(awk|cut|grep|sed|sort)\b|[$<]\((env|set)\)|\$\{![A-Za-z_]\w*[}:]|\$ENV\[|[ (']env\[";
const LOCAL_TIME: &str = r#"\bdate +["']?\+[^\n)]*%[^sN]"#;

/// Why `code` could come to another verdict there. A script with a log mostly wants the time for that.
pub(super) fn difference(code: &str, has_log: bool) -> Option<&'static str> {
    match () {
        () if has(ALL_VARIABLES, code) => Some("it reads variables whose names it does not give"),
        () if !has_log && has(LOCAL_TIME, code) => {
            Some("it reads the local time, and the sandbox's is UTC")
        }
        () => None,
    }
}

#[test]
fn unnamed_variables_and_the_local_time_differ() {
    for code in [
        "env | grep -q A",
        "echo ${!name}",
        "[ $(date +%T | cut -d: -f1) -gt 17 ]",
    ] {
        assert!(difference(code, false).is_some(), "{code}");
    }
    assert_eq!(
        difference(
            "grep -E '^(env|set)$'; set -e; env A=1 true; echo ${!list[@]} $(date +%s)",
            false
        ),
        None
    );
}
