//! A credential that can be renewed.

use std::sync::{Arc, RwLock};

use secrecy::SecretString;

use super::known::Secrets;

/// A credential that may be replaced while it is in use, as an App's token is. Every value that it has held is
/// redacted.
#[derive(Clone)]
pub struct Token(Arc<RwLock<SecretString>>);

impl Token {
    pub fn new(value: SecretString) -> Self {
        Secrets::default().learn(&value);
        Self(Arc::new(RwLock::new(value)))
    }

    pub fn get(&self) -> SecretString {
        self.0.read().expect("no holder panics").clone()
    }

    pub fn set(&self, value: SecretString) {
        Secrets::default().learn(&value);
        *self.0.write().expect("no holder panics") = value;
    }
}
