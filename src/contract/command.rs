//! `/galley` commands in comments.

use pulldown_cmark::{Event, Parser, Tag};

use super::task::visible_text;
use crate::text::compiled;

const PREFIX: &str = "/galley";
/// What a command in a review thread asks, if its comment does not say.
const ABOUT_THE_THREAD: &str = "Deal with the review thread here.";

/// What a comment asks of Galley.
#[derive(Debug, Clone, PartialEq)]
pub enum Command {
    /// Go on, with a request if there is one.
    Retry(Option<String>),
    Review,
    /// Mend a pull request on its own branch, with a request if there is one.
    Fix(Option<String>),
    Ask(String),
    /// Open these protected paths to the task. They are not checked yet.
    Allow(Vec<String>),
    /// Post a plan and wait, or revise it as the request says.
    Plan(Option<String>),
    Approve,
    /// Words follow the approval that may be a condition, which the plan does not hold.
    ApproveWithRemark,
    Restart,
    Stop,
    Status,
    Learn,
    /// Asked for, or given for a mistake.
    Help(Option<Mistake>),
}

/// What is wrong with a command.
#[derive(Debug, Clone, PartialEq)]
pub enum Mistake {
    UnknownWord(String),
    NoQuestion,
}

impl Command {
    /// The first command that starts a line outside quotes and code. A request runs to the end of the comment.
    pub fn find(comment: &str) -> Option<Self> {
        if !comment.to_lowercase().contains(PREFIX) {
            return None;
        }
        Self::split(comment).1
    }

    /// What `comment` says before its command, and the command. Without one, that is all that it shows.
    pub fn split(comment: &str) -> (String, Option<Self>) {
        let text = visible_text(comment);
        let is_quoted = quoted_bytes(&text);
        let line_ends = text.match_indices('\n').map(|(end, _)| end + 1);
        let found = std::iter::once(0)
            .chain(line_ends)
            .map(|start| text[start..].trim_start_matches([' ', '\t', '\u{a0}', '\u{3000}']))
            .map(|rest| text.len() - rest.len())
            .filter(|&start| !is_quoted[start])
            .find_map(|start| Some((start, Self::at_start_of(&text[start..])?)));
        let (start, command) = found.unzip();
        let before = &text[..start.unwrap_or(text.len())];
        (before.trim().to_owned(), command)
    }

    /// What a comment in a review thread says to agents: its words without the command, but with any request.
    pub fn words_in_thread(comment: &str) -> String {
        let (before, command) = Self::split(comment);
        let Some(Self::Retry(request) | Self::Fix(request)) = command else {
            return before;
        };
        match format!("{before}\n\n{}", request.unwrap_or_default()).trim() {
            "" => ABOUT_THE_THREAD.into(),
            words => words.into(),
        }
    }

    /// The command in a review thread's `comment`. A request or a question starts with the thread's `place`.
    pub fn find_in_thread(comment: &str, place: &str) -> Option<Self> {
        let request = Some(format!("{place}: {}", Self::words_in_thread(comment)));
        Some(match Self::find(comment)? {
            Self::Retry(_) => Self::Retry(request),
            Self::Fix(_) => Self::Fix(request),
            Self::Ask(question) => Self::Ask(format!("{place}: {question}")),
            other => other,
        })
    }

    fn at_start_of(text: &str) -> Option<Self> {
        let (prefix, rest) = text.split_at_checked(PREFIX.len())?;
        if !prefix.eq_ignore_ascii_case(PREFIX) || rest.starts_with(|c: char| !c.is_whitespace()) {
            return None;
        }
        let rest = rest.trim_start_matches(|c: char| c.is_whitespace() && c != '\n');
        let word_end = rest.find(|c: char| !c.is_ascii_alphabetic());
        let (word, rest) = rest.split_at(word_end.unwrap_or(rest.len()));
        let request = rest
            .trim_start_matches([':', ',', '.', '!', '：', '、', '。'])
            .trim();
        let request = (!request.is_empty()).then(|| request.to_owned());
        Some(match word.to_lowercase().as_str() {
            "retry" => Self::Retry(request),
            "review" => Self::Review,
            "fix" => Self::Fix(request),
            "ask" => request.map_or(Self::Help(Some(Mistake::NoQuestion)), Self::Ask),
            "allow" => Self::Allow(paths_in(rest)),
            "plan" => Self::Plan(request),
            "approve" if is_only_thanks(rest) => Self::Approve,
            "approve" => Self::ApproveWithRemark,
            "restart" => Self::Restart,
            "stop" => Self::Stop,
            "status" => Self::Status,
            "learn" => Self::Learn,
            "" | "help" => Self::Help(None),
            _ => Self::Help(Some(Mistake::UnknownWord(word.to_owned()))),
        })
    }
}

/// Whether `text` has no words but those of thanks or praise.
fn is_only_thanks(text: &str) -> bool {
    const COURTESIES: [&str; 11] = [
        "thanks", "thank", "you", "thx", "cheers", "please", "lgtm", "looks", "good", "great",
        "nice",
    ];
    let text = text.to_lowercase();
    let mut words = text.split(|c: char| !c.is_alphanumeric());
    words.all(|word| word.is_empty() || COURTESIES.contains(&word))
}

/// The paths on the first line of `text`, or in a list right under it. One that holds a space is in backticks or quotes.
fn paths_in(text: &str) -> Vec<String> {
    let mut lines = text.trim_start_matches([':', '：']).lines();
    let first = lines.next();
    let listed = lines.map_while(|line| line.trim().strip_prefix(['-', '*'])?.strip_prefix(' '));
    let word = compiled!(r#"`([^`]+)`|"([^"]+)"|((?:\{[^{}\s]*\}|[^\s,`"])+)"#);
    let mut paths = Vec::new();
    for line in first.into_iter().chain(listed) {
        // A full stop that ends the line is no path, and must not be taken for the root.
        for found in word.captures_iter(line.trim_end().trim_end_matches('.')) {
            let (_, [path]) = found.extract();
            paths.push(path.to_owned());
        }
    }
    paths
}

/// For each byte of `text`, and for its end, whether it is inside code, a quote or a block of HTML.
fn quoted_bytes(text: &str) -> Vec<bool> {
    let mut is_quoted = vec![false; text.len() + 1];
    for (event, range) in Parser::new(text).into_offset_iter() {
        let quotes = matches!(
            event,
            Event::Code(_) | Event::Start(Tag::CodeBlock(_) | Tag::BlockQuote(_) | Tag::HtmlBlock)
        );
        // Filling a nested quote again would take quadratic time.
        if quotes && !is_quoted[range.start] {
            is_quoted[range].fill(true);
        }
    }
    is_quoted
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
        assert_eq!(
            Command::find("/galley retrying"),
            Some(Command::Help(Some(Mistake::UnknownWord("retrying".into()))))
        );
        assert_eq!(Command::find("/galley\nstop"), Some(Command::Help(None)));
    }

    #[test]
    fn an_approval_may_be_followed_only_by_thanks() {
        let approval = |rest: &str| Command::find(&format!("/galley approve{rest}"));
        for rest in ["", ".", " 🚀", "\r\n\r\nLooks good, thank you!"] {
            assert_eq!(approval(rest), Some(Command::Approve), "{rest:?}");
        }
        for rest in [" but keep X", "\nThanks! Keep X.", " 但保留"] {
            assert_eq!(approval(rest), Some(Command::ApproveWithRemark), "{rest:?}");
        }
    }

    #[test]
    fn paths_to_allow_are_read_however_they_are_listed() {
        let paths = [".a/b", "c d", "*.{e,f}"].map(String::from);
        for comment in [
            "/galley allow .a/b `c d` *.{e,f}\nThanks, go on",
            "/galley allow: .a/b, \"c d\", `*.{e,f}`.",
            "/galley allow\r\n- .a/b\r\n- `c d`\r\n- *.{e,f}\r\n\r\n- Not this",
        ] {
            assert_eq!(Command::find(comment), Some(Command::Allow(paths.to_vec())));
        }
    }

    #[test]
    fn a_command_in_a_thread_takes_its_place_and_the_words_before_it() {
        let in_thread = |comment| Command::find_in_thread(comment, "a.rs:3");
        assert_eq!(
            in_thread("It leaks.\n/galley fix"),
            Some(Command::Fix(Some("a.rs:3: It leaks.".into())))
        );
        assert_eq!(
            in_thread("/galley retry"),
            Some(Command::Retry(Some(format!("a.rs:3: {ABOUT_THE_THREAD}"))))
        );
        assert_eq!(
            in_thread("/galley ask"),
            Some(Command::Help(Some(Mistake::NoQuestion)))
        );
        assert_eq!(in_thread("It leaks."), None);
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
