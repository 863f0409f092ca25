//! Where a plugin from a registry is kept. Nothing in this crate fetches one.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::config::{Plugin, Source};

const FOLDER: &str = "downloads";

/// The path in `home` of the download for the plugin table `name` in the file `config`.
///
/// Each table gets its own file, so that fetching or removing one plugin cannot break another.
/// Stored downloads are found by this path, so its formula must never change.
pub fn download_file(
    home: &Path,
    config: &Path,
    name: &str,
    reference: &str,
    sha256: Option<[u8; 32]>,
) -> PathBuf {
    // Hash a relative path, so that hookwall's folder can be moved.
    let config = config.strip_prefix(home).unwrap_or(config);
    let parts = [
        config.as_os_str().as_encoded_bytes(),
        name.as_bytes(),
        reference.as_bytes(),
        sha256.as_ref().map_or(&[], |pin| pin),
    ];
    let digest = hex::encode(Sha256::digest(parts.join(&0)));
    home.join(FOLDER).join(format!("{digest:.32}.wasm"))
}

impl Plugin {
    /// The file that its component is in, or would be once it is downloaded into `home`.
    #[doc(hidden)]
    pub fn file(&self, home: Option<&Path>) -> Option<Cow<'_, Path>> {
        match &self.source {
            Source::File(file) => Some(file.into()),
            Source::Oci(reference) => {
                let config = (self.origin.as_ref()).map_or(Path::new(""), |(file, _)| file);
                Some(download_file(home?, config, &self.name, reference, self.sha256).into())
            }
            _ => None,
        }
    }
}

#[test]
fn a_download_stays_where_the_first_release_put_it() {
    let file = |home: &str| {
        let config = Path::new(home).join("config.toml");
        download_file(home.as_ref(), &config, "a", "r.example/a:1", Some([7; 32]))
    };
    assert_eq!(
        file("/h"),
        Path::new("/h/downloads/2d8c6e34fe16af4403da14e859870a33.wasm")
    );
    assert_eq!(file("/moved").file_name(), file("/h").file_name());
}
