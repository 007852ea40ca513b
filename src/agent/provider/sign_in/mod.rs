//! Credentials that expire: how Galley obtains them, and when it renews them.
//!
//! Most start from the job's OIDC `identity`, for which a cloud gives a token in an `exchange`. The clouds' own libraries
//! are not used for this, since they fall back on the machine's metadata service.

mod aws;
mod entra;
mod exchange;
mod google;
mod identity;
mod program;
mod renewing;
mod signature;

pub use aws::{Aws, ROLE_VARIABLE};
pub use entra::Entra;
pub use exchange::{Exchange, JWT_TYPE, TOKEN_EXCHANGE, refuse_metadata};
pub use google::Google;
pub use identity::{Identity, REQUEST_TOKEN_VARIABLE};
pub use renewing::{Attempt, Issued, Issuer, Renewing};
pub use signature::sign;
