//! The HTTP proxy through which jobs reach hosts by name.

use std::net::Ipv4Addr;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use http::Uri;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, copy_bidirectional};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;

use super::dialer::Dialer;
use super::hosts::HostRules;

const MAX_HEAD_BYTES: u64 = 64 << 10;
const MAX_HOST_BYTES: usize = 253;
const HTTP_PORT: u16 = 80;
/// How many connections may wait. One that finds no room is tried again only after a second.
const BACKLOG: u32 = 4096;

/// A proxy on loopback, which stops when this is dropped.
pub struct EgressProxy {
    pub port: u16,
    _server: AbortOnDropHandle<()>,
}

impl EgressProxy {
    pub fn start(rules: Arc<HostRules>) -> Result<Self> {
        let socket = TcpSocket::new_v4()?;
        socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
        let listener = socket.listen(BACKLOG)?;
        let port = listener.local_addr()?.port();
        let server = tokio::spawn(accept_clients(listener, rules));
        Ok(Self {
            port,
            _server: AbortOnDropHandle::new(server),
        })
    }
}

async fn accept_clients(listener: TcpListener, rules: Arc<HostRules>) {
    let dialer = Arc::new(Dialer::default());
    let mut connections = JoinSet::new();
    loop {
        let Ok((client, _)) = listener.accept().await else {
            // There are no file descriptors left, until a connection ends.
            connections.join_next().await;
            continue;
        };
        while connections.try_join_next().is_some() {}
        connections.spawn(serve(BufReader::new(client), rules.clone(), dialer.clone()));
    }
}

/// Serves one request. The connection ends with it, since the next might be for another host.
async fn serve(
    mut client: BufReader<TcpStream>,
    rules: Arc<HostRules>,
    dialer: Arc<Dialer>,
) -> Result<()> {
    let head = read_head(&mut client).await?;
    let request = ProxyRequest::parse(&head)?;
    if !rules.permit(&request.host).await {
        let status = "403 Blocked by Galley's network.allow";
        return refuse(&mut client, status, &rules.advice(&[request.host])).await;
    }
    let mut server = match request.send(&dialer).await {
        Ok(server) => server,
        Err(error) => {
            let text = format!("Galley cannot reach {}: {error}", request.host);
            return refuse(&mut client, "502 Bad Gateway", &text).await;
        }
    };
    client.get_ref().set_nodelay(true)?;
    if request.is_tunnel() {
        client.write_all(b"HTTP/1.1 200 Connected\r\n\r\n").await?;
    }
    copy_bidirectional(&mut client, &mut server).await?;
    Ok(())
}

async fn refuse(client: &mut BufReader<TcpStream>, status: &str, text: &str) -> Result<()> {
    let length = text.len();
    let reply =
        format!("HTTP/1.1 {status}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n{text}");
    Ok(client.write_all(reply.as_bytes()).await?)
}

/// The head of a request to the proxy.
struct ProxyRequest<'a> {
    method: &'a str,
    target: Uri,
    /// The target's host as rules name it: in lower case, without brackets or a final dot.
    host: String,
    /// The header lines, with the empty one after them.
    headers: &'a str,
}

impl<'a> ProxyRequest<'a> {
    fn parse(head: &'a str) -> Result<Self> {
        let (line, headers) = head.split_once("\r\n").context("no request line")?;
        let mut words = line.split(' ');
        let method = words.next().context("no method")?;
        let target: Uri = words.next().context("no target")?.parse()?;
        let host = target.host().context("no host")?;
        ensure!(host.len() <= MAX_HOST_BYTES, "the host's name is too long");
        let host = host.trim_matches(['[', ']']).trim_end_matches('.');
        Ok(Self {
            method,
            host: host.to_lowercase(),
            target,
            headers,
        })
    }

    fn is_tunnel(&self) -> bool {
        self.method == "CONNECT"
    }

    /// Connects to the host, and sends it the head unless the client asked for a tunnel.
    async fn send(&self, dialer: &Dialer) -> Result<TcpStream> {
        let port = self.target.port_u16().unwrap_or(HTTP_PORT);
        let authority = format!("{}:{port}", self.target.host().unwrap_or_default());
        let scheme = if self.is_tunnel() { "https" } else { "http" };
        let url = format!("{scheme}://{authority}").parse()?;
        let mut server = match Matcher::from_env().intercept(&url) {
            Some(outer_proxy) => tunnel_through(&outer_proxy, &authority, dialer).await?,
            None => dialer.connect(&self.host, port).await?,
        };
        server.set_nodelay(true)?;
        if !self.is_tunnel() {
            server.write_all(self.head_for_server().as_bytes()).await?;
        }
        Ok(server)
    }

    /// The head without what was meant for the proxy.
    fn head_for_server(&self) -> String {
        let path = self
            .target
            .path_and_query()
            .map_or("/", |path| path.as_str());
        let mut head = format!("{} {path} HTTP/1.1\r\nConnection: close\r\n", self.method);
        for line in self.headers.split_inclusive("\r\n") {
            let lower = line.to_lowercase();
            if !lower.starts_with("connection:") && !lower.starts_with("proxy-") {
                head += line;
            }
        }
        head
    }
}

/// Connects through the proxy that the runner itself is behind, whose password jobs then never see.
async fn tunnel_through(proxy: &Intercept, authority: &str, dialer: &Dialer) -> Result<TcpStream> {
    let host = proxy.uri().host().unwrap_or_default();
    let port = proxy.uri().port_u16().unwrap_or(HTTP_PORT);
    // A byte at a time, so that nothing of the tunnel's own traffic is read ahead.
    let mut server = BufReader::with_capacity(1, dialer.connect(host, port).await?);

    let mut request = format!("CONNECT {authority} HTTP/1.1\r\nHost: {authority}\r\n");
    if let Some(login) = proxy.basic_auth()
        && let Ok(login) = login.to_str()
    {
        request += &format!("Proxy-Authorization: {login}\r\n");
    }
    request += "\r\n";
    server.write_all(request.as_bytes()).await?;

    let answer = read_head(&mut server).await?;
    let status_line = answer.lines().next().unwrap_or_default();
    ensure!(
        status_line.split(' ').nth(1) == Some("200"),
        "the runner's proxy answered {status_line}"
    );
    Ok(server.into_inner())
}

async fn read_head(stream: &mut BufReader<TcpStream>) -> Result<String> {
    let mut stream = stream.take(MAX_HEAD_BYTES);
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        let length = stream.read_line(&mut head).await?;
        ensure!(length > 0, "the connection ended early");
    }
    Ok(head)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_is_judged_by_its_plain_host_and_passed_on_without_the_proxys_headers() {
        let head = "GET http://Example.ORG./a?b HTTP/1.1\r\nHost: example.org\r\n\
            Proxy-Connection: keep-alive\r\nConnection: keep-alive\r\n\r\n";
        let request = ProxyRequest::parse(head).unwrap();
        assert_eq!(request.host, "example.org");
        assert_eq!(
            request.head_for_server(),
            "GET /a?b HTTP/1.1\r\nConnection: close\r\nHost: example.org\r\n\r\n"
        );
    }
}
