//! Standard output and standard error. Their reader may go away, as `head` does, and the work then goes on.

use std::io::{self, ErrorKind, Write};
use std::sync::Once;

use tracing::warn;

use crate::secrets::Secrets;

/// Writes `text` and one line end to standard output, redacted.
pub fn print(text: &str) {
    static WARNING: Once = Once::new();
    // What agents wrote may hold a terminal's escape codes.
    let text = text.replace(|c: char| c.is_control() && !c.is_whitespace(), "");
    let text = Secrets::default().redact(text.trim_end());
    if let Err(error) = writeln!(io::stdout(), "{text}")
        && error.kind() != ErrorKind::BrokenPipe
    {
        WARNING.call_once(|| warn!("The result cannot be printed: {error}"));
    }
}

/// Standard error, as a writer that never fails. There is nowhere left to report such a failure.
pub struct Stderr;

impl Write for Stderr {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let _ = io::stderr().write_all(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
