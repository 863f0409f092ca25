//! Talks to a registry, which is not trusted.

use std::io;
use std::time::{Duration, SystemTime};

use futures_util::TryStreamExt;
use oci_client::Client;
use oci_client::client::{ClientConfig, ClientProtocol};
use oci_client::errors::{OciDistributionError, OciErrorCode};
use oci_client::manifest::OCI_IMAGE_MEDIA_TYPE;
use sha2::{Digest, Sha256};
use tokio::time::timeout;

use crate::artifact::Listing;
use crate::credentials::Login;
use crate::{Artifact, LayoutError, Reference};

const CONNECT_TIME: Duration = Duration::from_secs(15);
/// The client reads a manifest whole, so this is its only bound.
const MANIFEST_TIME: Duration = Duration::from_secs(30);
const TRANSFER_TIME: Duration = Duration::from_secs(600);
/// How long a download may stand still.
const STALL_TIME: Duration = Duration::from_secs(30);

/// Why a plugin was not pushed or pulled.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum RegistryError {
    #[error("the registry has no such plugin or tag")]
    NotFound,
    #[error("the registry refuses: {0}")]
    Denied(String),
    #[error("the tag has moved: it names the component {}, not the pinned one", hex::encode(.0))]
    Moved([u8; 32]),
    #[error("it is larger than the limit of {0} MiB (`component-mib`)")]
    TooLarge(u64),
    #[error("the registry sent other bytes than those whose hash it lists")]
    Altered,
    #[error("the download broke off")]
    Broken(#[source] io::Error),
    #[error("the registry is too slow to answer")]
    Slow(#[from] tokio::time::error::Elapsed),
    #[error(transparent)]
    Layout(#[from] LayoutError),
    #[error(transparent)]
    Client(Box<OciDistributionError>),
    #[error(transparent)]
    Runtime(#[from] io::Error),
}

/// Uploads `artifact`, and gives a reference to it that cannot move.
///
/// With the same time of creation, the same artifact gets the same digest.
pub fn push(
    reference: &Reference,
    artifact: &Artifact,
    created: SystemTime,
) -> Result<Reference, RegistryError> {
    let (layer, config, manifest) = artifact.pack(created)?;
    let blobs = [
        (layer.sha256_digest(), layer.data),
        (config.sha256_digest(), config.data),
    ];
    // Written here, so that its digest is ours and not the registry's word.
    let manifest = serde_json::to_vec(&manifest).map_err(OciDistributionError::from)?;
    let pinned = (reference.0).clone_with_digest(digest(Sha256::digest(&manifest).into()));
    connect(reference, async |client, login| {
        let image = &reference.0;
        (client.store_auth_if_needed(image.resolve_registry(), &login.auth)).await;
        for (digest, bytes) in blobs {
            timeout(TRANSFER_TIME, client.push_blob(image, bytes, &digest)).await??;
        }
        let kind = OCI_IMAGE_MEDIA_TYPE.parse().map_err(io::Error::other)?;
        timeout(
            MANIFEST_TIME,
            client.push_manifest_raw(image, manifest, kind),
        )
        .await??;
        Ok(Reference(pinned))
    })
}

/// Downloads a plugin of up to `limit_mib`, which must have the hash `pin` if there is one.
pub fn pull(
    reference: &Reference,
    pin: Option<[u8; 32]>,
    limit_mib: u64,
) -> Result<Artifact, RegistryError> {
    connect(reference, async |client, login| {
        let manifest = client.pull_manifest(&reference.0, &login.auth);
        let listing = Listing::read(timeout(MANIFEST_TIME, manifest).await??.0)?;
        if pin.is_some_and(|pin| pin != listing.sha256) {
            return Err(RegistryError::Moved(listing.sha256));
        }
        if listing.bytes > limit_mib.saturating_mul(1 << 20) {
            return Err(RegistryError::TooLarge(limit_mib));
        }
        Ok(Artifact {
            wasm: timeout(TRANSFER_TIME, download(client, reference, &listing)).await??,
            signatures: listing.signatures,
        })
    })
}

async fn download(
    client: &Client,
    reference: &Reference,
    listing: &Listing,
) -> Result<Vec<u8>, RegistryError> {
    // By digest alone: the layer's `urls` would send us to any address.
    let digest = digest(listing.sha256);
    let asking = client.pull_blob_stream(&reference.0, digest.as_str());
    let mut chunks = timeout(STALL_TIME, asking).await??.stream;
    let mut wasm = Vec::new();
    while (wasm.len() as u64) < listing.bytes {
        let chunk = timeout(STALL_TIME, chunks.try_next()).await?;
        let chunk = chunk.map_err(RegistryError::Broken)?;
        wasm.extend(chunk.ok_or(RegistryError::Altered)?);
    }
    if Sha256::digest(&wasm) != listing.sha256 {
        return Err(RegistryError::Altered);
    }
    Ok(wasm)
}

fn digest(sha256: [u8; 32]) -> String {
    format!("sha256:{}", hex::encode(sha256))
}

fn connect<T>(
    reference: &Reference,
    work: impl AsyncFnOnce(&Client, &Login) -> Result<T, RegistryError>,
) -> Result<T, RegistryError> {
    let login = Login::find(reference);
    let client = Client::try_from(ClientConfig {
        protocol: match reference.is_loopback() {
            true => ClientProtocol::Http,
            false => ClientProtocol::Https,
        },
        connect_timeout: Some(CONNECT_TIME),
        user_agent: concat!("hookwall/", env!("CARGO_PKG_VERSION")),
        ..ClientConfig::default()
    })?;
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let outcome = runtime
        .enable_all()
        .build()?
        .block_on(work(&client, &login));
    outcome.map_err(|error| match error {
        RegistryError::Denied(_) => RegistryError::Denied(login.advice),
        error => error,
    })
}

impl From<OciDistributionError> for RegistryError {
    fn from(error: OciDistributionError) -> Self {
        use OciDistributionError as Oci;
        let code = match &error {
            Oci::RegistryError { envelope, .. } => envelope.errors.first().map(|it| &it.code),
            _ => None,
        };
        match (&error, code) {
            (Oci::UnauthorizedError { .. } | Oci::AuthenticationFailure(_), _)
            | (
                Oci::ServerError {
                    code: 401 | 403, ..
                },
                _,
            )
            | (_, Some(OciErrorCode::Denied | OciErrorCode::Unauthorized)) => {
                // `connect` fills in the advice, since it knows which login was tried.
                Self::Denied(String::new())
            }
            (Oci::ImageManifestNotFoundError(_), _)
            | (_, Some(OciErrorCode::ManifestUnknown | OciErrorCode::NameUnknown)) => {
                Self::NotFound
            }
            (Oci::DigestError(_), _) => Self::Altered,
            _ => Self::Client(error.into()),
        }
    }
}
