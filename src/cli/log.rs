//! Progress on standard error: redacted, and safe for a terminal and for a runner's log.

use std::fmt;
use std::time::Instant;

use tracing::{Event, Level, Subscriber};
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields, FormattedFields};
use tracing_subscriber::registry::LookupSpan;

use super::terminal::Stderr;
use crate::host;
use crate::secrets::Secrets;

/// Sends the process's log to standard error.
pub fn start() {
    let reader = match host::variable("GITHUB_ACTIONS") {
        Some(_) => Reader::Runner,
        None => Reader::Terminal,
    };
    let format = LogFormat {
        start: Instant::now(),
        reader,
    };
    tracing_subscriber::fmt()
        .with_writer(|| Stderr)
        .event_format(format)
        .init();
}

/// What reads the log.
#[derive(Clone, Copy, PartialEq)]
enum Reader {
    Terminal,
    /// A runner of GitHub Actions, which turns warnings and errors into annotations.
    Runner,
}

struct LogFormat {
    start: Instant,
    reader: Reader,
}

impl<S, N> FormatEvent<S, N> for LogFormat
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(
        &self,
        context: &FmtContext<S, N>,
        mut writer: Writer,
        event: &Event,
    ) -> fmt::Result {
        // A library's messages are not written for Galley's users, and may hold a URL or a header.
        if !event.metadata().target().starts_with("galley") {
            return Ok(());
        }
        let mut message = String::new();
        // Where several tasks run at once, each line names its own.
        let spans = context.event_scope().into_iter().flatten();
        for span in spans.filter(|span| span.name() == "task") {
            let extensions = span.extensions();
            let name = extensions
                .get::<FormattedFields<N>>()
                .and_then(|fields| fields.split('"').nth(1));
            message += &format!("{}: ", name.unwrap_or_default());
        }
        context.format_fields(Writer::new(&mut message), event)?;
        let message = Secrets::default().redact(&message);
        let seconds = self.start.elapsed().as_secs();
        writer.write_str(&render(
            &message,
            *event.metadata().level(),
            seconds,
            self.reader,
        ))
    }
}

/// The log's lines for one message.
///
/// The runner takes `::` at the start of a line, and `##[` anywhere, as a command. So every line starts with the
/// time, and `##[` is broken.
fn render(message: &str, level: Level, seconds: u64, reader: Reader) -> String {
    let message = message
        .replace(|c: char| c.is_control() && c != '\n', " ")
        .replace("##[", "## [");
    let label = match level {
        Level::ERROR => "error",
        Level::WARN => "warning",
        _ => return with_time(&message, seconds),
    };
    match reader {
        Reader::Terminal => with_time(&format!("{label}: {message}"), seconds),
        Reader::Runner => {
            let escaped = message.replace('%', "%25").replace('\n', "%0A");
            format!("::{label}::{escaped}\n")
        }
    }
}

fn with_time(message: &str, seconds: u64) -> String {
    message
        .lines()
        .map(|line| format!("[{:02}:{:02}] {line}\n", seconds / 60, seconds % 60))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quoted_text_cannot_issue_a_runner_command() {
        let forged = "50%\n::error::a\r::error::b ##[error]c";
        assert_eq!(
            render(forged, Level::INFO, 61, Reader::Runner),
            "[01:01] 50%\n[01:01] ::error::a ::error::b ## [error]c\n"
        );
        assert_eq!(
            render(forged, Level::WARN, 0, Reader::Runner),
            "::warning::50%25%0A::error::a ::error::b ## [error]c\n"
        );
    }
}
