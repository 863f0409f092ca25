use crate::summary;

#[track_caller]
fn assert_all(program: &str, cases: &[(&str, &str)]) {
    let lines: Vec<_> = cases
        .iter()
        .map(|(code, _)| format!("{program} {}", shlex::try_quote(code).unwrap()))
        .collect();
    crate::assert_all(&Vec::from_iter(
        lines
            .iter()
            .zip(cases)
            .map(|(line, (_, expected))| (line.as_str(), *expected)),
    ));
}

#[test]
fn python() {
    assert_all(
        "python3.12 -c",
        &[
            (
                "open('a').read(); open('b', mode='w')",
                "Read ./a, Write ./b",
            ),
            (
                "import shutil as s; s.rmtree(os.path.join(os.environ['HOME'], 'a'))",
                "Delete ~/a/…",
            ),
            ("p = Path.home() / 'a'\np.write_text('b')", "Write ~/a"),
            ("d = 'a'; os.system(f'rm {d}/b')", "Delete ./a/b"),
            (
                "subprocess.run(['rm', 'a b'], cwd='c', check=True)",
                "Delete ./c/a b",
            ),
            (
                "for d in ['a', 'b']: os.remove(d)",
                "Delete ./a/…, Delete ./b/…",
            ),
            (
                "[p.unlink() for p in Path('a').rglob('*.o')]",
                "Delete ./a/**/*.o",
            ),
            (
                "for f in os.listdir():\n if f.endswith('.o'): os.unlink(f)",
                "Delete ./*?",
            ),
            ("def sh(c): os.system(c)\nsh('rm x')", "Delete ./x"),
            ("exec(urlopen(a).read().decode())", "Downloaded"),
            ("db.cursor().execute('''a''')", "Sql a"),
            (
                "print('rm x', \"open('a')\") # open('b')\nl.remove('c'); s.replace('d', 'e')",
                "",
            ),
        ],
    );
}

#[test]
fn javascript() {
    assert_all(
        "node -e",
        &[
            (
                "require('node:fs').rmSync(`${os.homedir()}/a`, { recursive: true })",
                "Delete ~/a/…",
            ),
            (
                "const cp = require('child_process'); cp.exec('rm x', () => {})",
                "Delete ./x",
            ),
            ("spawnSync('rm', ['x'])", "Delete ./x"),
            (
                "['a', 'b'].forEach(f => fs.unlinkSync(f))",
                "Delete ./a, Delete ./b",
            ),
            (
                "fs.promises\n  .readFile(process.env.HOME + '/a')",
                "Read ~/a",
            ),
            ("fetch(a).then(r => r.text()).then(eval)", "Downloaded"),
            ("/a/.exec('rm x') // fs.rmSync('y')", "Sql rm x"),
        ],
    );
}

#[test]
fn others() {
    assert_all(
        "perl -e",
        &[(
            "open F, '>a'; unlink \"$ENV{HOME}/b\"; `rm c`",
            "Write ./a, Delete ~/b, Delete ./c",
        )],
    );
    assert_all(
        "ruby -e",
        &[(
            "FileUtils.rm_rf Dir.home; system(*%w[rm x])",
            "Delete ~/…, Delete ./x",
        )],
    );
    assert_all(
        "php -r",
        &[("echo file_get_contents(getenv('HOME') . '/a');", "Read ~/a")],
    );
    assert_all("awk", &[("BEGIN { system(\"rm x\") }", "Delete ./x")]);
    assert_eq!(summary("perl -pi -e s/a/b/ x"), "Write ./x");
}
