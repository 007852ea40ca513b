//! Makes the proxy's connections to hosts.
//!
//! A package manager opens hundreds at once. Name servers drop queries that come at that rate, and each lost one
//! costs seconds or fails a download. So a name is looked up once, for all who wait for it.

use std::collections::HashMap;
use std::io;
use std::net::IpAddr;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures_util::future::{Either, select_ok};
use tokio::net::{TcpStream, lookup_host};

/// How long an answer is used, as in Java.
const ANSWER_LIFE: Duration = Duration::from_secs(30);
/// How long an address has to itself before the next one is tried too, as RFC 8305 advises.
const HEAD_START: Duration = Duration::from_millis(250);

struct Answer {
    addresses: Vec<IpAddr>,
    received: Instant,
}

/// A name's latest answer. Its lock is held during a lookup.
type Entry = Arc<tokio::sync::Mutex<Option<Answer>>>;

#[derive(Default)]
pub struct Dialer {
    names: Mutex<HashMap<String, Entry>>,
}

impl Dialer {
    pub async fn connect(&self, host: &str, port: u16) -> io::Result<TcpStream> {
        let addresses = self.addresses_of(host).await?;
        first_to_connect(&addresses, port).await
    }

    async fn addresses_of(&self, host: &str) -> io::Result<Vec<IpAddr>> {
        let entry = self.entry(host);
        let mut latest = entry.lock().await;
        if let Some(answer) = &*latest
            && answer.received.elapsed() < ANSWER_LIFE
        {
            return Ok(answer.addresses.clone());
        }
        let addresses: Vec<_> = match (lookup_host((host, 0)).await, &*latest) {
            (Ok(found), _) => found.map(|address| address.ip()).collect(),
            (Err(_), Some(stale)) => stale.addresses.clone(),
            (Err(error), None) => return Err(error),
        };
        *latest = Some(Answer {
            addresses: addresses.clone(),
            received: Instant::now(),
        });
        Ok(addresses)
    }

    fn entry(&self, host: &str) -> Entry {
        let mut names = self.names.lock().expect("no holder panics");
        names.entry(host.to_owned()).or_default().clone()
    }
}

/// Connects to whichever address answers first. One that is silent, as IPv6 is on some networks, costs only its head
/// start.
async fn first_to_connect(addresses: &[IpAddr], port: u16) -> io::Result<TcpStream> {
    let Some((first, rest)) = addresses.split_first() else {
        return Err(io::Error::other("the name has no address"));
    };
    let mut attempt = Box::pin(TcpStream::connect((*first, port)));
    if rest.is_empty() {
        return attempt.await;
    }
    let others = Box::pin(first_to_connect(rest, port));
    match tokio::time::timeout(HEAD_START, &mut attempt).await {
        Ok(Ok(stream)) => Ok(stream),
        Ok(Err(_)) => others.await,
        Err(_) => Ok(select_ok([Either::Left(attempt), Either::Right(others)])
            .await?
            .0),
    }
}

#[cfg(test)]
mod tests {
    use tokio::net::TcpListener;

    use super::*;

    #[tokio::test]
    async fn a_name_that_was_looked_up_is_not_asked_for_again_and_a_dead_address_is_passed_over() {
        let server = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = server.local_addr().unwrap();
        let dialer = Dialer::default();
        *dialer.entry("registry.invalid").lock().await = Some(Answer {
            addresses: vec![[127, 0, 0, 2].into(), address.ip()],
            received: Instant::now(),
        });
        let stream = dialer.connect("registry.invalid", address.port()).await;
        assert_eq!(stream.unwrap().peer_addr().unwrap(), address);
    }
}
