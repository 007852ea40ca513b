//! Recognises credentials, so that the `secrets` gate and redaction agree on what one is.
//!
//! A secret is either a value that Galley was given (`passed` picks them, `spellings` matches them), or text in a
//! well-known shape (`formats`, `private_keys`). [`Secrets`] searches a text for both, and [`Stream`] does so for
//! input of any size.

mod formats;
mod known;
mod logins;
mod passed;
mod private_keys;
pub mod reserved;
mod sighting;
mod spellings;
mod stream;
#[cfg(test)]
mod tests;
mod token;
mod words;

pub use known::Secrets;
pub use logins::files_named_in;
pub use sighting::{SecretKind, Sighting};
pub use stream::{RedactingReader, Scanned, Stream};
pub use token::Token;
