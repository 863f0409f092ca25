//! The clients' own tests, run on the packages as they were installed from a wheel and a tarball.

use std::process::Command;

use hookwall_tests::Scratch;

use crate::lab::KIT;

fn passes(command: &mut Command, folder: &str) {
    let scratch = Scratch::default();
    command.env("HOME", scratch.path("home"));
    let status = command.current_dir(KIT.join(folder)).status().unwrap();
    assert!(status.success(), "{command:?}");
}

#[test]
fn the_python_package_and_its_integrations_pass_their_tests() {
    let mut pytest = Command::new(KIT.join("python/bin/python"));
    passes(pytest.args(["-m", "pytest", "--quiet"]), "python-client");
}

#[test]
fn the_node_package_and_its_integration_pass_their_tests() {
    passes(Command::new("npm").arg("test"), "node-client");
}
