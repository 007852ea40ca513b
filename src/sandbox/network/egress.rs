//! The HTTP proxy through which jobs reach hosts by name.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use http::Uri;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;

use super::{Rules, advice};

const MAX_HEAD_BYTES: u64 = 64 << 10;
const MAX_HOST_BYTES: usize = 253;

/// Returns the port that it listens on.
pub fn serve(rules: Arc<Rules>) -> Result<(u16, AbortOnDropHandle<()>)> {
    let listener = std::net::TcpListener::bind("127.0.0.1:0")?;
    listener.set_nonblocking(true)?;
    let (port, listener) = (
        listener.local_addr()?.port(),
        TcpListener::from_std(listener)?,
    );
    let server = tokio::spawn(async move {
        let mut connections = JoinSet::new();
        loop {
            let Ok((client, _)) = listener.accept().await else {
                // Out of file descriptors, until a connection ends.
                connections.join_next().await;
                continue;
            };
            while connections.try_join_next().is_some() {}
            connections.spawn(relay(BufReader::new(client), rules.clone()));
        }
    });
    Ok((port, AbortOnDropHandle::new(server)))
}

async fn relay(mut client: BufReader<TcpStream>, rules: Arc<Rules>) -> Result<()> {
    let head = read_head(&mut client).await?;
    let request = Request::read(&head)?;
    let server = match rules.permit(&request.host).await {
        true => request.connect().await.map_err(|error| {
            (
                "502 Bad Gateway",
                format!("Galley cannot reach {}: {error}", request.host),
            )
        }),
        false => Err((
            "403 Blocked by Galley's network.allow",
            advice(std::slice::from_ref(&request.host)),
        )),
    };
    let (mut server, reply) = match server {
        Ok(connected) => connected,
        Err((status, text)) => {
            let reply = format!(
                "HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{text}",
                text.len()
            );
            return Ok(client.write_all(reply.as_bytes()).await?);
        }
    };
    client.get_ref().set_nodelay(true)?;
    client.write_all(reply.as_bytes()).await?;
    Ok(copy_bidirectional(&mut client, &mut server)
        .await
        .map(drop)?)
}

struct Request<'a> {
    method: &'a str,
    target: Uri,
    host: String,
    port: u16,
    headers: &'a str,
}

impl<'a> Request<'a> {
    fn read(head: &'a str) -> Result<Self> {
        let (line, headers) = head.split_once("\r\n").context("no request line")?;
        let (method, target) = line.split_once(' ').context("no target")?;
        let target: Uri = target.split(' ').next().unwrap_or_default().parse()?;
        let host = target
            .host()
            .filter(|host| host.len() <= MAX_HOST_BYTES)
            .context("no host")?;
        let host = host
            .trim_matches(['[', ']'])
            .trim_end_matches('.')
            .to_lowercase();
        Ok(Self {
            method,
            port: target.port_u16().unwrap_or(80),
            host,
            target,
            headers,
        })
    }

    /// The connection with the request sent, and what the client is told first.
    async fn connect(&self) -> Result<(TcpStream, &'static str)> {
        let (is_tunnel, authority) = (
            self.method == "CONNECT",
            format!("{}:{}", self.target.host().unwrap_or_default(), self.port),
        );
        let url = format!("{}://{authority}", if is_tunnel { "https" } else { "http" }).parse()?;
        let mut server = match Matcher::from_env().intercept(&url) {
            Some(outer) => tunnel(&outer, &authority).await?,
            None => TcpStream::connect((self.host.as_str(), self.port)).await?,
        };
        server.set_nodelay(true)?;
        if is_tunnel {
            return Ok((server, "HTTP/1.1 200 Connected\r\n\r\n"));
        }
        // One request a connection, since the next might be for another host.
        let is_hop = |line: &&str| {
            ["connection:", "proxy-"]
                .iter()
                .any(|name| line.to_lowercase().starts_with(name))
        };
        let headers: String = self
            .headers
            .split_inclusive("\r\n")
            .filter(|line| !is_hop(line))
            .collect();
        let path = self
            .target
            .path_and_query()
            .map_or("/", |path| path.as_str());
        server
            .write_all(
                format!(
                    "{} {path} HTTP/1.1\r\nConnection: close\r\n{headers}",
                    self.method
                )
                .as_bytes(),
            )
            .await?;
        Ok((server, ""))
    }
}

/// For a runner that is itself behind a proxy, whose password jobs then never see.
async fn tunnel(outer: &Intercept, authority: &str) -> Result<TcpStream> {
    let address = (
        outer.uri().host().unwrap_or_default(),
        outer.uri().port_u16().unwrap_or(80),
    );
    // A byte at a time, so that nothing of the tunnel's own traffic is read ahead.
    let mut server = BufReader::with_capacity(1, TcpStream::connect(address).await?);
    let login = outer
        .basic_auth()
        .and_then(|it| it.to_str().ok())
        .map(|it| format!("Proxy-Authorization: {it}\r\n"));
    let request = format!(
        "CONNECT {authority} HTTP/1.1\r\nHost: {authority}\r\n{}\r\n",
        login.unwrap_or_default()
    );
    server.write_all(request.as_bytes()).await?;
    let answer = read_head(&mut server).await?;
    ensure!(
        answer.split(' ').nth(1) == Some("200"),
        "the runner's proxy answered {}",
        answer.lines().next().unwrap_or_default()
    );
    Ok(server.into_inner())
}

async fn read_head(stream: &mut BufReader<TcpStream>) -> Result<String> {
    let (mut head, mut stream) = (String::new(), stream.take(MAX_HEAD_BYTES));
    while !head.ends_with("\r\n\r\n") {
        ensure!(
            stream.read_line(&mut head).await? > 0,
            "the connection ended early"
        );
    }
    Ok(head)
}
