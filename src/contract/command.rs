//! `/galley` commands in comments.

use pulldown_cmark::{Event, Parser, Tag};

use super::visible_text;

const PREFIX: &str = "/galley";

#[derive(Debug, Clone, PartialEq)]
pub enum Command {
    /// With its request, if it has one.
    Retry(Option<String>),
    Restart,
    Stop,
    Status,
    Learn,
    Help,
}

impl Command {
    /// The first command that starts a line outside quotes and code. A request runs to the end of the comment.
    pub fn find(comment: &str) -> Option<Self> {
        if !comment.to_lowercase().contains(PREFIX) {
            return None;
        }
        let text = visible_text(comment);
        let is_quoted = |event: &Event| {
            matches!(
                event,
                Event::Code(_)
                    | Event::Start(Tag::CodeBlock(_) | Tag::BlockQuote(_) | Tag::HtmlBlock)
            )
        };
        let mut is_open = vec![true; text.len() + 1];
        for (_, range) in Parser::new(&text)
            .into_offset_iter()
            .filter(|(event, _)| is_quoted(event))
        {
            if is_open[range.start] {
                is_open[range].fill(false);
            }
        }
        let line_starts = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1));
        let lines =
            line_starts.map(|at| text[at..].trim_start_matches([' ', '\t', '\u{a0}', '\u{3000}']));
        lines
            .filter(|rest| is_open[text.len() - rest.len()])
            .find_map(Self::read)
    }

    fn read(line: &str) -> Option<Self> {
        let (prefix, rest) = line.split_at_checked(PREFIX.len())?;
        if !prefix.eq_ignore_ascii_case(PREFIX) || rest.starts_with(|c: char| !c.is_whitespace()) {
            return None;
        }
        let rest = rest.trim_start_matches(|c: char| c.is_whitespace() && c != '\n');
        let (verb, rest) = rest.split_at(
            rest.find(|c: char| !c.is_ascii_alphabetic())
                .unwrap_or(rest.len()),
        );
        let request = rest
            .trim_start_matches([':', ',', '.', '!', '：', '、', '。'])
            .trim();
        Some(match verb.to_lowercase().as_str() {
            "retry" => Self::Retry((!request.is_empty()).then(|| request.to_owned())),
            "restart" => Self::Restart,
            "stop" => Self::Stop,
            "status" => Self::Status,
            "learn" => Self::Learn,
            _ => Self::Help,
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_command_is_read_as_people_type_it() {
        let request = Some(Command::Retry(Some("Add docs.\n\nAnd a test.".into())));
        for comment in [
            "/galley retry Add docs.\n\nAnd a test.",
            "Thanks!\r\n /Galley  RETRY:\r\nAdd docs.\r\n\r\nAnd a test.<!-- x -->",
        ] {
            assert_eq!(Command::find(comment), request, "{comment:?}");
        }
        assert_eq!(
            Command::find("\u{feff}/galley retry."),
            Some(Command::Retry(None))
        );
        assert_eq!(
            Command::find("> /galley retry\n\n/galley\u{3000}stop"),
            Some(Command::Stop)
        );
        assert_eq!(Command::find("/galley retrying"), Some(Command::Help));
        assert_eq!(Command::find("/galley\nstop"), Some(Command::Help));
    }

    #[test]
    fn a_mention_of_a_command_is_none() {
        let comments = [
            "Try /galley stop",
            "> a\n/galley stop",
            "~~~\n/galley stop",
            "    /galley stop",
            "`a\n/galley stop`",
            "<!--\n/galley stop\n-->",
            "/galleys stop",
            "/galley/src",
        ];
        assert_eq!(comments.map(Command::find), [const { None }; 8]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]
        #[test]
        fn quoting_any_comment_disarms_it(comment in "(/galley|retry|stop| |\n|`|長|<!--|-->){0,12}") {
            let quoted: String = comment.split('\n').map(|line| format!("> {line}\n")).collect();
            prop_assert_eq!(Command::find(&quoted), None);
        }
    }
}
