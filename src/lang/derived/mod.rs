//! Set-up and checks for a repository that has no profile, worked out from its CI or its manifests.

mod layout;
mod registries;
mod repository;
#[cfg(test)]
mod tests;

pub use repository::Derived;
