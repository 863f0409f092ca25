use std::path::Path;

use hookwall_core::FailureKind::NotGranted;
use hookwall_kernel::calls::FileContent::{self, Harmless, Secret, Unknown};
use hookwall_kernel::calls::HostRequest::{FindSecrets, Inspect, InspectLines, SecretVariables};
use hookwall_kernel::calls::{FileError, Secrets};
use hookwall_tests::assert_contains;
use serde_json::json;

use super::{Bench, response};
use crate::world::known_secrets::{KnownSecrets, Machine};

const VALUE: &str = "q7Lw20xRk5Vb81mZ";

fn project() -> Bench {
    Bench::new("grants = { secrets = true, stat = ['{project}/**', '~/token'] }")
}

/// The name and the text of each secret in `text`.
fn find<'a>(bench: &Bench, text: &'a str) -> Vec<(String, &'a str)> {
    let found = response!(bench, FindSecrets, FindSecrets { text: text.into() });
    (found
        .into_iter()
        .map(|it| (it.name, &text[it.start as usize..it.end as usize])))
    .collect()
}

fn knows_value(bench: &Bench) -> bool {
    find(bench, &format!("é {VALUE}.")) == [("API_KEY".into(), VALUE)]
}

fn inspect(bench: &Bench, path: &str) -> Result<FileContent, FileError> {
    response!(bench, Inspect, Inspect { path: path.into() })
}

fn pem(label: &str) -> String {
    format!("-----BEGIN {label}-----\nMIIB{VALUE}\n-----END {label}-----\n")
}

#[test]
fn a_value_is_found_however_its_file_is_encoded() {
    let text = format!("\u{feff}API_KEY={VALUE}\r\nPORT=1\r\n");
    for bytes in [
        text.as_bytes()[3..].to_vec(),
        text.as_bytes().to_vec(),
        text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        [b"# \xff\n", &text.as_bytes()[3..]].concat(),
    ] {
        let bench = project();
        bench.scratch.write("project/.env", &bytes);
        assert!(knows_value(&bench), "{bytes:?}");
        assert_eq!(inspect(&bench, ".env"), Ok(Secret));
    }
}

#[test]
fn environment_files_are_looked_for_where_projects_keep_them() {
    for (file, is_read) in [
        ("project/.env.production", true),
        ("project/.dev.vars", true),
        ("project/server/prod.env", true),
        ("project/apps/web/.env.local", true),
        ("project/one/two/.envrc", true),
        ("project/one/two/three/.env", true),
        ("project/one/other/.env", false),
        ("project/node_modules/.env", false),
        ("project/.env.example", false),
        ("project/env.ts", false),
        (".env", false),
    ] {
        let mut bench = project();
        bench.event.cwd = bench.scratch.text("project/one/two/three");
        bench.scratch.write(file, format!("API_KEY={VALUE}"));
        assert_eq!(knows_value(&bench), is_read, "{file}");
    }
}

#[test]
fn the_values_of_a_repository_are_known_in_its_folders_and_worktrees() {
    let mut bench = project();
    bench.scratch.script("git init -q; git commit -q --allow-empty -m a; git worktree add -q ../linked; mkdir -p a/b ../other");
    bench
        .scratch
        .write("project/.env", format!("API_KEY={VALUE}"));
    for (folder, is_known) in [("project/a/b", true), ("linked", true), ("other", false)] {
        bench.event.cwd = bench.scratch.text(folder);
        bench.event.project_dir = bench.scratch.text(folder);
        assert_eq!(knows_value(&bench), is_known, "{folder}");
    }
}

#[test]
fn a_link_to_an_environment_file_is_followed_and_a_fifo_is_not_opened() {
    let bench = project();
    bench.scratch.fifo("project/.env.local");
    bench.scratch.link("project/.env", "../home/shared");
    assert!(!knows_value(&bench));
    bench
        .scratch
        .write("home/shared", format!("API_KEY={VALUE}"));
    assert!(knows_value(&bench));
}

#[test]
fn a_default_from_an_example_is_no_secret_but_a_generated_value_is() {
    let (bench, default) = (project(), "some-long-phrase-that-everybody-starts-with");
    let text = format!("API_KEY={VALUE}\nJWT_SECRET={default}");
    bench.scratch.write("project/.env", &text);
    assert_eq!(find(&bench, default).len(), 1);
    bench.scratch.write("project/.env.example", &text);
    assert!(knows_value(&bench) && find(&bench, default).is_empty());
}

#[test]
fn each_line_of_a_key_and_the_password_of_an_address_are_found() {
    let (key, line) = (pem("PRIVATE KEY"), format!("MIIB{VALUE}"));
    for (value, secret) in [
        (key.clone(), &*line),
        (key.replace('\n', "\\n"), &line),
        (format!("postgres://app:{VALUE}@db/shop"), VALUE),
    ] {
        let bench = project();
        bench
            .scratch
            .write("project/.env", format!("THE_KEY=\"{value}\""));
        let text = format!("1: {secret}\n2: {secret}");
        assert_eq!(
            find(&bench, &text),
            vec![("THE_KEY".to_owned(), secret); 2],
            "{value}"
        );
    }
}

#[test]
fn a_file_is_harmless_only_if_all_of_it_is() {
    let bench = project();
    let certificate = pem("CERTIFICATE");
    for (name, text, content) in [
        (
            ".env",
            "PORT=3000\n# A note\nDEBUG=true\nTOKEN=\n".into(),
            Harmless,
        ),
        (".env", format!("NEXT_PUBLIC_API_KEY={VALUE}"), Harmless),
        (".env", format!("SITE_PASSWORD={VALUE}"), Secret),
        (".env", format!("OPENAI={VALUE}"), Unknown),
        (".env", format!("PORT=3000\n# API_KEY={VALUE}"), Unknown),
        (".env", "PORT=3000\n## PASSWORD=hunter2".into(), Unknown),
        (".env", "PASSWORD=postgres".into(), Unknown),
        (".env", "PORT=3000\nhunter2".into(), Unknown),
        (
            ".env",
            format!("{}API_KEY={VALUE}", "PORT=3000\n#23456\n".repeat(70_000)),
            Unknown,
        ),
        (
            "a.pem",
            format!("# Ours\n{certificate}\n{}", pem("PUBLIC KEY")),
            Harmless,
        ),
        (
            "a.pem",
            format!("{certificate}{}", pem("EC PRIVATE KEY")),
            Secret,
        ),
        ("a.pem", format!("{certificate}password: hunter2"), Unknown),
        ("notes", "Nothing much.".into(), Unknown),
    ] {
        bench.scratch.write(&format!("project/{name}"), &text);
        assert_eq!(inspect(&bench, name), Ok(content), "{text:.99}");
    }
    bench
        .scratch
        .write("project/.env", format!("API_KEY={VALUE}"));
    bench
        .scratch
        .write("project/notes", format!("It is {VALUE}."));
    assert_eq!(inspect(&bench, "notes"), Ok(Secret));
    assert_eq!(inspect(&bench, "absent"), Err(FileError::NotFound));
    assert_eq!(inspect(&bench, "."), Err(FileError::WrongKind));
}

#[test]
fn no_answer_holds_a_value_or_confirms_a_part_of_one() {
    let bench = project();
    bench
        .scratch
        .write("project/.env", format!("API_KEY={VALUE}"));
    for request in [
        FindSecrets { text: VALUE.into() },
        Inspect {
            path: ".env".into(),
        },
    ] {
        let answer = json!(bench.call(request).unwrap()).to_string();
        assert!(answer.contains("API_KEY") || answer.contains("secret"));
        assert!(!answer.contains(VALUE), "{answer}");
    }
    assert_eq!(
        find(&bench, &format!("{} {}", &VALUE[..15], &VALUE[1..])),
        []
    );
}

#[test]
fn the_lines_that_a_search_would_find_are_judged_apart_from_the_rest() {
    let mut bench = project();
    let request = |word: &str| InspectLines {
        path: ".env".into(),
        words: vec!["absent".into(), word.into()],
    };
    let text = format!(
        "PORT=3000\nSUPPORT_KEY={VALUE}\nHOST=db\nPASS='one\nZm9v=\nthree'\nstray\nUSER=root # its password is hunter2\n# mongodb://a:b@db\n"
    );
    bench.scratch.write("project/.env", &text);
    assert_contains!(bench.fails(request("HOST"), NotGranted), "`read`");

    bench.follow("grants = { secrets = true, read = ['{project}/**'] }");
    for text in [
        text.clone(),
        format!("\u{feff}{}", text.replace('\n', "\r\n")),
    ] {
        bench.scratch.write("project/.env", text);
        for (word, content) in [
            ("host", Harmless),
            ("nothing", Harmless),
            ("PORT", Secret),
            ("^PORT", Harmless),
            ("^Zm9v", Secret),
            (&VALUE[..4], Secret),
            ("", Secret),
            ("Zm9v", Secret),
            ("stray", Unknown),
            ("USER", Unknown),
            ("mongo", Unknown),
            (&"a".repeat(5000), Secret),
        ] {
            let found = response!(bench, InspectLines, request(word));
            assert_eq!(found, Ok(content), "{word:.9}");
        }
    }
    // To `grep`, a file whose lines end in a lone CR has only one.
    (bench.scratch).write("project/.env", text.replace('\n', "\r"));
    assert_eq!(response!(bench, InspectLines, request("host")), Ok(Secret));
}

#[test]
fn secrets_need_the_grant_and_a_file_needs_stat_too() {
    let (mut bench, path) = (project(), || "~/.env".to_owned());
    assert_contains!(bench.fails(Inspect { path: path() }, NotGranted), "`stat`");
    bench.scratch.write("home/token", pem("PRIVATE KEY"));
    assert_eq!(inspect(&bench, "~/token"), Err(FileError::Unreadable));

    bench.follow("grants = { stat = ['/**'], read = ['/**'] }");
    for request in [
        FindSecrets { text: path() },
        SecretVariables {},
        Inspect { path: path() },
    ] {
        assert_contains!(bench.fails(request, NotGranted), "secrets = true");
    }
}

#[test]
fn a_remote_caller_cannot_guess_at_a_servers_secrets() {
    let mut bench = project();
    bench
        .scratch
        .write("project/.env", format!("API_KEY={VALUE}"));
    bench.make_remote();
    assert_eq!(find(&bench, VALUE), []);
    assert_eq!(inspect(&bench, ".env"), Err(FileError::Unreadable));
    assert_eq!(
        response!(bench, SecretVariables, SecretVariables {}),
        [""; 0]
    );
}

#[test]
fn an_inherited_variable_is_known_by_its_name_and_its_value() {
    struct Variables;

    impl Machine for Variables {
        fn list(&self, _: &Path) -> Vec<(String, bool)> {
            Vec::new()
        }

        fn read(&self, _: &Path) -> Result<Vec<u8>, FileError> {
            Err(FileError::NotFound)
        }

        fn variables(&self) -> Vec<(String, String)> {
            let all = [
                ("PWD", "/home/user/project"),
                ("GH_TOKEN", VALUE),
                ("EDITOR", "vi"),
            ];
            all.map(|(name, value)| (name.into(), value.into())).into()
        }
    }

    let secrets = KnownSecrets(Variables);
    assert_eq!(secrets.variables(), ["GH_TOKEN"]);
    let found = secrets.find(&project().event, &format!("/home/user/project {VALUE}"));
    assert_eq!(
        json!(found),
        json!([{ "start": 19, "end": 35, "name": "GH_TOKEN" }])
    );
}
