//! Set-up and checks for a repository that has no profile, worked out from its manifests.

mod layout;
mod repository;
#[cfg(test)]
mod tests;

pub use repository::Derived;
