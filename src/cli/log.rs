//! Progress on standard error, safe for a terminal and for a runner's log.

use std::fmt;
use std::time::Instant;

use tracing::{Event, Level, Subscriber};
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields, FormattedFields};
use tracing_subscriber::registry::LookupSpan;

pub fn start() {
    let is_actions = crate::host::variable("GITHUB_ACTIONS").is_some();
    tracing_subscriber::fmt()
        .with_writer(std::io::stderr)
        .event_format(Lines {
            start: Instant::now(),
            is_actions,
        })
        .init();
}

struct Lines {
    start: Instant,
    is_actions: bool,
}

impl<S, N> FormatEvent<S, N> for Lines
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
        for span in context
            .event_scope()
            .into_iter()
            .flatten()
            .filter(|span| span.name() == "task")
        {
            let extensions = span.extensions();
            let name = extensions
                .get::<FormattedFields<N>>()
                .and_then(|fields| fields.split('"').nth(1));
            message += &format!("{}: ", name.unwrap_or_default());
        }
        context.format_fields(Writer::new(&mut message), event)?;
        let level = match *event.metadata().level() {
            Level::ERROR => Some("error"),
            Level::WARN => Some("warning"),
            _ => None,
        };
        writer.write_str(&render(
            &message,
            level,
            self.start.elapsed().as_secs(),
            self.is_actions,
        ))
    }
}

/// The runner takes `::` at the start of a line, and `##[` anywhere, as a command. So every line starts with the
/// time, and `##[` is broken.
fn render(message: &str, level: Option<&str>, seconds: u64, is_actions: bool) -> String {
    let message = message
        .replace(|c: char| c.is_control() && c != '\n', " ")
        .replace("##[", "## [");
    match level {
        Some(level) if is_actions => {
            format!(
                "::{level}::{}\n",
                message.replace('%', "%25").replace('\n', "%0A")
            )
        }
        _ => {
            let message = level.map_or(message.clone(), |level| format!("{level}: {message}"));
            message
                .lines()
                .map(|line| format!("[{:02}:{:02}] {line}\n", seconds / 60, seconds % 60))
                .collect()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quoted_text_cannot_issue_a_runner_command() {
        let forged = "50%\n::error::a\r::error::b ##[error]c";
        assert_eq!(
            render(forged, None, 61, true),
            "[01:01] 50%\n[01:01] ::error::a ::error::b ## [error]c\n"
        );
        assert_eq!(
            render(forged, Some("warning"), 0, true),
            "::warning::50%25%0A::error::a ::error::b ## [error]c\n"
        );
    }
}
