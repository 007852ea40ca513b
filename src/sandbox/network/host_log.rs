//! The file through which Galley learns where a job went, or wanted to go.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Write};
use std::net::SocketAddr;
use std::path::Path;
use std::sync::Mutex;

use rustls::server::Acceptor;

use super::limits::DNS_PORT;
use crate::text::compiled;

/// Ports that say nothing of where a job meant to go. The C library connects to the first and the last to learn a
/// route, and nobody means a name server.
const UNLOGGED_PORTS: [u16; 3] = [0, DNS_PORT, u16::MAX];
const MAX_HOSTS: usize = 200;

pub struct HostLog {
    file: File,
    logged: Mutex<HashSet<String>>,
}

impl HostLog {
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self {
            file: File::options().create(true).append(true).open(path)?,
            logged: Mutex::default(),
        })
    }

    /// Notes the host at `address`: by its name if the client's first bytes, its `greeting`, give one.
    pub fn add(&self, address: SocketAddr, greeting: &[u8]) {
        let host = name_in(greeting).unwrap_or_else(|| address.ip().to_string());
        let mut logged = self.logged.lock().expect("no holder panics");
        if UNLOGGED_PORTS.contains(&address.port()) || logged.len() >= MAX_HOSTS {
            return;
        }
        let line = format!("{host}\n");
        if logged.insert(host) {
            let _ = (&self.file).write_all(line.as_bytes());
        }
    }
}

/// The host that a TLS or an HTTP client asks for.
fn name_in(greeting: &[u8]) -> Option<String> {
    let name = name_in_tls(greeting).or_else(|| name_in_http(greeting))?;
    Some(name.trim_end_matches('.').to_lowercase())
}

fn name_in_tls(mut greeting: &[u8]) -> Option<String> {
    let mut acceptor = Acceptor::default();
    while !greeting.is_empty() {
        acceptor.read_tls(&mut greeting).ok()?;
    }
    let accepted = acceptor.accept().ok()??;
    Some(accepted.client_hello().server_name()?.to_owned())
}

fn name_in_http(greeting: &[u8]) -> Option<String> {
    let head = String::from_utf8_lossy(greeting);
    let header = compiled!(r"(?i-u)\r\nhost: *([\w.-]{1,253})(?::\d+)?\r\n").captures(&head)?;
    Some(header[1].to_owned())
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use rustls::{ClientConfig, ClientConnection, RootCertStore};

    use super::*;

    #[test]
    fn tls_and_http_clients_say_the_name_of_their_host() {
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let config = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_root_certificates(RootCertStore::empty())
            .with_no_client_auth();
        let name = "registry.example".try_into().unwrap();
        let mut client = ClientConnection::new(Arc::new(config), name).unwrap();
        let mut hello = Vec::new();
        client.write_tls(&mut hello).unwrap();

        let request = b"GET / HTTP/1.1\r\nHost: Registry.example:8080\r\n\r\n";
        for greeting in [&hello[..], request] {
            assert_eq!(name_in(greeting).unwrap(), "registry.example");
        }
        assert_eq!(name_in(b"SSH-2.0-OpenSSH_9.6\r\n"), None);
    }
}
