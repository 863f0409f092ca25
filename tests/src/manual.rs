//! The manual's Rust examples, as doctests, and its references.

#![cfg_attr(doctest, doc = include_str!("../../docs/embedding.md"))]
#![cfg_attr(doctest, doc = include_str!("../../docs/plugins.md"))]

#[test]
fn each_test_in_the_threat_model_exists() {
    let docs = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs");
    let page = std::fs::read_to_string(docs.join("threat-model.md")).unwrap();
    let links = page
        .split("[`")
        .skip(1)
        .filter_map(|rest| rest.split_once(')')?.0.split_once("`]("));
    let tests = Vec::from_iter(links.filter(|(_, file)| file.ends_with(".rs")));
    assert!(tests.len() > 30);
    for (name, file) in tests {
        let source = std::fs::read_to_string(docs.join(file)).unwrap();
        assert!(
            source.contains(&format!("fn {name}(")),
            "{name} is not in {file}"
        );
    }
}
