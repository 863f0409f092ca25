use hookwall_kernel::calls::GitError::NotFound;

use super::{Bench, committed, project};

const STEP: &str = "step() { git commit -qm \"$1\" --allow-empty; }";

fn count_by_git(bench: &Bench, revisions: &str) -> u32 {
    let count = bench
        .scratch
        .script(&format!("git rev-list --count {revisions}"));
    count.trim().parse().unwrap()
}

#[test]
fn the_branch_and_the_default_branch_follow_the_repository() {
    let bench = project("git init -qb work");
    for (script, branch, default) in [
        ("", Some("work"), None),
        (
            "git commit -qm message --allow-empty; git branch trunk",
            Some("work"),
            Some("trunk"),
        ),
        (
            "git update-ref refs/remotes/origin/master HEAD",
            Some("work"),
            Some("master"),
        ),
        (
            "git branch main; git switch -qc fix/it; git tag fix/it",
            Some("fix/it"),
            Some("main"),
        ),
        (
            "git pack-refs --all; git switch -q --detach main",
            None,
            Some("main"),
        ),
        (
            "git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/v/2",
            None,
            Some("v/2"),
        ),
    ] {
        bench.scratch.script(script);
        let found = bench.repository("absent/file").unwrap();
        assert_eq!(found.root, bench.scratch.text("project"));
        assert_eq!(
            (found.branch.as_deref(), found.default_branch.as_deref()),
            (branch, default)
        );
        assert_eq!(
            bench.scratch.script("git branch --show-current").trim(),
            branch.unwrap_or("")
        );
    }
}

#[test]
fn a_commit_is_unique_until_something_else_keeps_it() {
    let bench = committed(&format!(
        "{STEP}; git branch merged; git switch -qc one; step 1; step 2; git switch -qc two; step 3
         git tag merged main; echo A > a; git stash -q"
    ));
    for script in ["", "git gc -q"] {
        bench.scratch.script(script);
        for (branches, kept, revisions) in [
            (&["merged"][..], None, "heads/merged ^main"),
            (&["one"], None, "one ^two"),
            (&["HEAD"], None, "two ^one"),
            (&["one", "two"], None, "two ^main"),
            (&["one", "refs/heads/two"], Some("HEAD~2"), "two ^HEAD~2"),
        ] {
            let expected = Ok(count_by_git(&bench, revisions));
            assert_eq!(bench.unique(branches, kept), expected, "{revisions}");
        }
    }
    for (script, count) in [
        ("git tag -am message v1 one~", 2),
        ("git update-ref refs/remotes/origin/one one", 1),
        ("git update-ref refs/remotes/origin/two two", 0),
    ] {
        bench.scratch.script(script);
        assert_eq!(bench.unique(&["one", "two"], None), Ok(count), "{script}");
    }
    bench
        .scratch
        .script(&format!("{STEP}; git switch -q --detach; step 4"));
    assert_eq!(bench.unique(&["HEAD"], None), Ok(1));
}

#[test]
fn a_branch_that_was_squashed_has_no_unique_commits_until_it_goes_on() {
    let change = "change() { echo $1 >> $1.txt; git add .; git commit -qm $1; }";
    let bench = committed(&format!(
        "{change}; git switch -qc done; change one; change two; git switch -qc open main; change three"
    ));
    assert_eq!(bench.unique(&["done", "open"], None), Ok(3));
    bench.scratch.script(&format!(
        "{change}; git switch -q main; git merge -q --squash done; git commit -qm squashed; change four"
    ));
    assert_eq!(bench.unique(&["done"], None), Ok(0));
    assert_eq!(bench.unique(&["done", "open"], None), Ok(1));
    bench.scratch.script(&format!(
        "{change}; git switch -qc later; change more; git switch -q main
         git merge -q --squash later; git commit -qm again"
    ));
    assert_eq!(bench.unique(&["done", "later"], None), Ok(0));
    (bench.scratch).script(&format!("{change}; git switch -q done; change five"));
    assert_eq!(bench.unique(&["done"], None), Ok(3));

    // Both sides end in the same files, and neither has the other's work.
    bench.scratch.script(&format!(
        "{change}; git switch -qc spike main; change six; git revert --no-edit HEAD
         git switch -q main; change seven; git revert --no-edit HEAD"
    ));
    assert_eq!(bench.unique(&["spike"], None), Ok(2));
}

#[test]
fn only_branches_and_plain_revisions_are_looked_up() {
    let bench = committed("");
    for branch in ["absent", "", "../config", "main~0"] {
        assert_eq!(bench.unique(&[branch], None), Err(NotFound), "{branch}");
    }
    for kept in [
        "absent",
        "HEAD~9",
        "HEAD:a",
        ":/message",
        "HEAD^{/message}",
        "@{u}",
    ] {
        assert_eq!(bench.unique(&["main"], Some(kept)), Err(NotFound), "{kept}");
    }
    assert_eq!(
        project("git init -q").unique(&["HEAD"], None),
        Err(NotFound)
    );
}

#[test]
fn a_clone_has_no_unpushed_commits_until_it_makes_some() {
    for options in ["", "--depth 1", "--depth 1 --branch v1"] {
        let bench = project(&format!(
            "{STEP}; git init -q ../origin; (cd ../origin; touch a; git add a; step 1; step 2; git tag v1; step 3)
             git clone -q {options} \"file://$PWD/../origin\" ."
        ));
        assert_eq!(bench.unpushed(), Ok(0), "{options}");
        bench.scratch.script(&format!("{STEP}; step 4; step 5"));
        assert_eq!(
            [bench.unpushed(), bench.unique(&["HEAD"], None)],
            [Ok(2); 2],
            "{options}"
        );
        bench
            .scratch
            .script("git switch -qc side; echo A > a; git stash -q");
        let expected = count_by_git(&bench, "--branches stash --not --remotes");
        assert_eq!(bench.unpushed(), Ok(expected), "{options}");
    }
    assert_eq!(project("git init -q").unpushed(), Ok(0));
}

#[test]
fn the_upstream_branch_can_be_the_revision_that_is_kept() {
    let bench = committed(&format!(
        "{STEP}; git init -q --bare ../origin; git remote add origin ../origin; git push -qu origin main; step 1"
    ));
    for kept in ["@{u}", "@{upstream}", "HEAD@{u}", "origin/main", "HEAD@{1}"] {
        assert_eq!(bench.unique(&["HEAD"], Some(kept)), Ok(1), "{kept}");
    }
}

#[test]
fn counting_stops_at_a_thousand() {
    let bench = project("git init -q");
    let commit = "commit refs/heads/main\ncommitter Test <test@example.com> 1 +0000\ndata 0\n";
    bench.scratch.write("commits", commit.repeat(1001));
    bench.scratch.script("git fast-import --quiet < ../commits");
    assert_eq!(
        [bench.unpushed(), bench.unique(&["main"], None)],
        [Ok(1000); 2]
    );
}
