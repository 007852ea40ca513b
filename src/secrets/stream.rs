//! Searches input of any size in bounded memory, wherever its chunks happen to end.

use std::io::{self, Cursor, Read};

use super::known::Secrets;
use super::sighting::{Sighting, hide};

/// How much is gathered for one search.
const WINDOW_BYTES: usize = 256 << 10;
/// The end of each window is searched again with the next, since a secret may have begun there.
const OVERLAP_BYTES: usize = 16 << 10;
/// No secret is this long, so a run of sightings that is, is not waited for.
const MAX_HELD_BYTES: usize = 4 << 20;

/// Input that is being searched for secrets.
pub struct Stream {
    secrets: Secrets,
    search: fn(&Secrets, &[u8]) -> Vec<Sighting>,
    held: Vec<u8>,
    /// The length of `held` at which to search next.
    next_search: usize,
}

/// A stretch of a [`Stream`] that no secret reaches out of.
pub struct Scanned {
    pub bytes: Vec<u8>,
    pub sightings: Vec<Sighting>,
}

impl Scanned {
    pub fn redacted(self) -> Vec<u8> {
        if self.sightings.is_empty() {
            return self.bytes;
        }
        hide(&self.bytes, &self.sightings)
    }
}

impl Stream {
    /// A stream of what a program printed, which is searched as by [`Secrets::redact`].
    pub fn of_log(secrets: &Secrets) -> Self {
        Self::new(secrets, Secrets::find_in_log)
    }

    /// A stream of a whole file, which is searched as by [`Secrets::find`].
    pub fn of_file(secrets: &Secrets) -> Self {
        Self::new(secrets, Secrets::find)
    }

    fn new(secrets: &Secrets, search: fn(&Secrets, &[u8]) -> Vec<Sighting>) -> Self {
        Self {
            secrets: secrets.clone(),
            search,
            held: Vec::new(),
            next_search: WINDOW_BYTES,
        }
    }

    /// Takes more input, and gives back an earlier stretch once there is enough of it.
    pub fn push(&mut self, bytes: &[u8]) -> Option<Scanned> {
        self.held.extend_from_slice(bytes);
        if self.held.len() < self.next_search {
            return None;
        }
        let mut sightings = (self.search)(&self.secrets, &self.held);
        let mut cut = safe_cut(&self.held, &mut sightings);
        if self.held.len() - cut > MAX_HELD_BYTES {
            cut = self.held.len();
        }
        sightings.retain(|sighting| sighting.span.end <= cut);
        let rest = self.held.split_off(cut);
        self.next_search = rest.len() + WINDOW_BYTES;
        let bytes = std::mem::replace(&mut self.held, rest);
        Some(Scanned { bytes, sightings })
    }

    /// Gives back all that is still held. The stream is then as new.
    pub fn finish(&mut self) -> Scanned {
        let bytes = std::mem::take(&mut self.held);
        self.next_search = WINDOW_BYTES;
        let sightings = (self.search)(&self.secrets, &bytes);
        Scanned { bytes, sightings }
    }
}

/// A place before the overlap that is inside no sighting, and at the start of a line if one is near.
fn safe_cut(window: &[u8], sightings: &mut [Sighting]) -> usize {
    let latest = window.len() - OVERLAP_BYTES;
    let nearby = &window[latest - OVERLAP_BYTES..latest];
    let into_line = nearby.iter().rev().position(|&byte| byte == b'\n');
    let mut cut = latest - into_line.unwrap_or(0);
    sightings.sort_by_key(|sighting| sighting.span.start);
    for Sighting { span, .. } in sightings.iter().rev() {
        if span.contains(&cut) {
            cut = span.start;
        }
    }
    cut
}

/// A reader of a log or a report that gives it out redacted.
pub struct RedactingReader<R> {
    /// `None` once it has ended.
    input: Option<R>,
    stream: Stream,
    ready: Cursor<Vec<u8>>,
}

impl<R: Read> RedactingReader<R> {
    pub fn new(input: R, secrets: &Secrets) -> Self {
        Self {
            input: Some(input),
            stream: Stream::of_log(secrets),
            ready: Cursor::default(),
        }
    }
}

impl<R: Read> Read for RedactingReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let length = self.ready.read(buffer)?;
            let is_waiting = length == 0 && !buffer.is_empty();
            let Some(input) = self.input.as_mut().filter(|_| is_waiting) else {
                return Ok(length);
            };
            let mut chunk = Vec::new();
            input.take(WINDOW_BYTES as u64).read_to_end(&mut chunk)?;
            let scanned = if chunk.is_empty() {
                self.input = None;
                Some(self.stream.finish())
            } else {
                self.stream.push(&chunk)
            };
            self.ready = Cursor::new(scanned.map(Scanned::redacted).unwrap_or_default());
        }
    }
}
