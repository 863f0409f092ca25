//! A plugin in the CNCF's layout for Wasm: a config, one layer, and the signature as an annotation.

use std::collections::BTreeMap;
use std::time::{SystemTime, UNIX_EPOCH};

use hex::FromHex;
use hookwall_host::{Manifest, SignatureError, Signatures};
use oci_client::annotations::{
    ORG_OPENCONTAINERS_IMAGE_DESCRIPTION, ORG_OPENCONTAINERS_IMAGE_TITLE,
    ORG_OPENCONTAINERS_IMAGE_VERSION,
};
use oci_client::client::{Config, ImageLayer};
use oci_client::manifest::{OCI_IMAGE_MEDIA_TYPE, OciImageManifest, OciManifest};
use serde_json::json;
use wasmparser::{Parser, Payload};

const CONFIG_TYPE: &str = "application/vnd.wasm.config.v0+json";
const LAYER_TYPE: &str = "application/wasm";
/// Copies between registries keep an annotation, and leave a referrer behind.
const SIGNATURE: &str = "hookwall.signature";
const HANDLER: &str = "hookwall:plugin/handler@";

/// A plugin's component, with its signatures. Neither has been checked against the other.
#[derive(Clone, Debug)]
pub struct Artifact {
    /// The component.
    pub wasm: Vec<u8>,
    /// There may be none.
    pub signatures: Signatures,
}

/// Why something is no plugin in this layout.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum LayoutError {
    #[error("it is not a valid WebAssembly component: {0}")]
    Invalid(String),
    #[error("it does not export a handler of hookwall:plugin")]
    NoHandler,
    #[error("it is no Wasm artifact, which has one layer of the type {LAYER_TYPE}")]
    NotWasm,
    #[error("its signature {0}")]
    Signature(#[from] SignatureError),
}

/// What a registry's manifest promises.
pub(crate) struct Listing {
    pub(crate) sha256: [u8; 32],
    pub(crate) bytes: u64,
    pub(crate) signatures: Signatures,
}

impl Artifact {
    pub(crate) fn pack(
        &self,
        created: SystemTime,
    ) -> Result<(ImageLayer, Config, OciImageManifest), LayoutError> {
        if !Parser::is_component(&self.wasm) {
            return Err(LayoutError::Invalid("it does not start like one".into()));
        }
        let invalid = |error: &dyn std::error::Error| LayoutError::Invalid(error.to_string());
        let about = Manifest::read(&self.wasm).map_err(|error| invalid(&error))?;
        let about = about.unwrap_or_default();
        let [imports, exports] = interfaces(&self.wasm).map_err(|error| invalid(&error))?;
        if !exports.iter().any(|name| name.starts_with(HANDLER)) {
            return Err(LayoutError::NoHandler);
        }

        let layer = ImageLayer::new(self.wasm.clone(), LAYER_TYPE.into(), None);
        let created = created.clamp(UNIX_EPOCH, SystemTime::now().max(UNIX_EPOCH));
        let config = json!({
            "created": humantime::format_rfc3339_seconds(created).to_string(),
            "architecture": "wasm",
            "os": "wasip2",
            "layerDigests": [layer.sha256_digest()],
            "component": { "imports": imports, "exports": exports },
        });
        let config = Config::new(config.to_string(), CONFIG_TYPE.into(), None);

        let annotations = [
            (ORG_OPENCONTAINERS_IMAGE_TITLE, about.name),
            (ORG_OPENCONTAINERS_IMAGE_VERSION, about.version),
            (ORG_OPENCONTAINERS_IMAGE_DESCRIPTION, about.description),
            (SIGNATURE, self.signatures.to_string()),
        ];
        let annotations = annotations.into_iter().filter(|(_, text)| !text.is_empty());
        let annotations = BTreeMap::from_iter(annotations.map(|(key, text)| (key.into(), text)));
        let layers = std::slice::from_ref(&layer);
        let mut manifest = OciImageManifest::build(layers, &config, Some(annotations));
        manifest.media_type = Some(OCI_IMAGE_MEDIA_TYPE.into());
        Ok((layer, config, manifest))
    }
}

impl Listing {
    /// The config is not read: it holds only claims, which the component itself settles.
    pub(crate) fn read(manifest: OciManifest) -> Result<Self, LayoutError> {
        let OciManifest::Image(manifest) = manifest else {
            return Err(LayoutError::NotWasm);
        };
        let layer = match manifest.layers.as_slice() {
            [layer] if layer.media_type == LAYER_TYPE => layer,
            _ => return Err(LayoutError::NotWasm),
        };
        let sha256 =
            (layer.digest.strip_prefix("sha256:")).and_then(|hex| FromHex::from_hex(hex).ok());
        let signatures = (manifest.annotations.as_ref()).and_then(|all| all.get(SIGNATURE));
        Ok(Self {
            sha256: sha256.ok_or(LayoutError::NotWasm)?,
            bytes: layer.size.try_into().map_err(|_| LayoutError::NotWasm)?,
            signatures: signatures.map_or(Ok(Signatures::default()), |text| text.parse())?,
        })
    }
}

/// The names of the outermost component's imports and exports.
fn interfaces(wasm: &[u8]) -> wasmparser::Result<[Vec<&str>; 2]> {
    let (mut imports, mut exports, mut depth) = (Vec::new(), Vec::new(), 0);
    for payload in Parser::new(0).parse_all(wasm) {
        match payload? {
            Payload::Version { .. } => depth += 1,
            Payload::End(_) => depth -= 1,
            Payload::ComponentImportSection(section) if depth == 1 => {
                for import in section {
                    imports.push(import?.name.name);
                }
            }
            Payload::ComponentExportSection(section) if depth == 1 => {
                for export in section {
                    exports.push(export?.name.name);
                }
            }
            _ => {}
        }
    }
    Ok([imports, exports])
}
