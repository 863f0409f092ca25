//! What `docker login` has stored.

use std::env;
use std::path::PathBuf;

use docker_credential::{CredentialRetrievalError, DockerCredential};
use hookwall_host::internal::read_text;
use oci_client::secrets::RegistryAuth;

use crate::Reference;

/// How to approach a registry.
pub(crate) struct Login {
    pub(crate) auth: RegistryAuth,
    /// What to tell a user whom it turns away. A public plugin needs no login, so no trouble with
    /// one is an error before that.
    pub(crate) advice: String,
}

impl Login {
    pub(crate) fn find(reference: &Reference) -> Self {
        let (auth, state) = match stored(reference) {
            Ok(auth) => (auth, "the stored login does not allow it".into()),
            Err(why) => (RegistryAuth::Anonymous, why),
        };
        let advice = format!("{state}; run `docker login {}`", reference.0.registry());
        Self { auth, advice }
    }
}

fn stored(Reference(reference): &Reference) -> Result<RegistryAuth, String> {
    const NONE: &str = "no login is stored for it";
    let folder = env::var_os("DOCKER_CONFIG").filter(|folder| !folder.is_empty());
    let folder = (folder.map(PathBuf::from)).or_else(|| Some(env::home_dir()?.join(".docker")));
    let file = folder.map(|folder| folder.join("config.json"));
    let file = file.filter(|file| file.exists()).ok_or(NONE)?;

    // Docker files its own registry under the address of an older protocol.
    let server = match reference.resolve_registry() {
        host if host == reference.registry() => host.into(),
        host => format!("https://{host}/v1/"),
    };
    match docker_credential::get_credential_from_reader(read_text(&file)?.as_bytes(), &server) {
        Ok(DockerCredential::UsernamePassword(user, password)) => {
            Ok(RegistryAuth::Basic(user, password))
        }
        Ok(DockerCredential::IdentityToken(_)) => {
            Err("its login is an identity token, and hookwall needs a password".into())
        }
        Err(CredentialRetrievalError::NoCredentialConfigured) => Err(NONE.into()),
        // Its message would repeat all that the helper printed.
        Err(CredentialRetrievalError::HelperFailure { helper, .. }) => {
            Err(format!("{helper} has no login for it"))
        }
        Err(error) => Err(format!("{} cannot be used ({error})", file.display())),
    }
}
