//! Who has signed a component, in minisign's format, and whether that is enough to load it.

mod rules;
mod signature;
mod signer;

pub(crate) use rules::admit;
pub use rules::{Refusal, Rules};
pub use signature::{Signature, SignatureError, Signatures, signature_file};
pub use signer::{KeyId, Signer, SignerError};
