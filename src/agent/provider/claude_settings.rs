//! Claude Code's settings that hold at any provider: which models to use, and a gateway's own headers.

use http::{HeaderMap, HeaderName, HeaderValue};
use tracing::warn;

use super::denial::Denial;
use super::given::Given;
use super::key::Key;
use crate::secrets::Secrets;

const MODEL_VARIABLE: &str = "ANTHROPIC_MODEL";
/// The variables that say what an alias such as `opus` stands for.
const ALIAS_VARIABLES: [&str; 4] = [
    "ANTHROPIC_DEFAULT_FABLE_MODEL",
    "ANTHROPIC_DEFAULT_HAIKU_MODEL",
    "ANTHROPIC_DEFAULT_OPUS_MODEL",
    "ANTHROPIC_DEFAULT_SONNET_MODEL",
];
const HEADERS_VARIABLE: &str = "ANTHROPIC_CUSTOM_HEADERS";
/// A header with one of these in its name is a credential. Others, such as a team's name, may be in the repository too.
const SECRET_WORDS: [&str; 6] = ["auth", "cookie", "key", "password", "secret", "token"];

pub fn apply(given: &Given, mut key: Key) -> Result<Key, Denial> {
    key.model = model_in_arguments(given)?.or_else(|| given.variable(MODEL_VARIABLE));
    if let Some(model) = &key.model {
        key.model_settings
            .push((MODEL_VARIABLE.into(), model.clone()));
    }
    for name in ALIAS_VARIABLES {
        if let Some(model) = given.variable(name) {
            key.model_settings.push((name.into(), model));
        }
    }
    key.headers = headers(&given.variable(HEADERS_VARIABLE).unwrap_or_default())?;
    Ok(key)
}

/// The model in the input `claude_args`, which workflows for claude-code-action use to name one.
fn model_in_arguments(given: &Given) -> Result<Option<String>, Denial> {
    let Some(arguments) = given.as_input("CLAUDE_ARGS") else {
        return Ok(None);
    };
    // An open quote is in an argument that Galley has no use for, such as a prompt.
    let words = shlex::split(&arguments);
    let words = words.unwrap_or_else(|| arguments.split_whitespace().map(String::from).collect());
    let mut words = words.into_iter();
    let mut model = None;
    let mut has_others = false;
    while let Some(word) = words.next() {
        if word == "--model" {
            model = Some(words.next().ok_or_else(|| {
                Denial::new(
                    "the `claude_args` input has a `--model` with no name",
                    "Write it as `--model NAME`.",
                )
            })?);
        } else if let Some(name) = word.strip_prefix("--model=") {
            model = Some(name.to_owned());
        } else {
            has_others = true;
        }
    }
    if has_others {
        warn!(
            "Galley takes only `--model` from the `claude_args` input. Its other settings are in .galley/environment.yaml"
        );
    }
    Ok(model)
}

/// Reads a `Name: value` from each line.
fn headers(lines: &str) -> Result<HeaderMap, Denial> {
    let mut headers = HeaderMap::new();
    for line in lines.lines().filter(|line| !line.trim().is_empty()) {
        let Some((name, mut value)) = header(line) else {
            // The line is not quoted, in case it holds a key.
            return Err(Denial::new(
                format!("a line of `{HEADERS_VARIABLE}` is not a header"),
                "Write each as `Name: value`.",
            ));
        };
        if SECRET_WORDS.iter().any(|word| name.as_str().contains(word)) {
            let text = String::from_utf8_lossy(value.as_bytes());
            Secrets::default().learn(&text.trim_start_matches("Bearer ").into());
            value.set_sensitive(true);
        }
        headers.append(name, value);
    }
    Ok(headers)
}

fn header(line: &str) -> Option<(HeaderName, HeaderValue)> {
    let (name, value) = line.split_once(':')?;
    Some((name.trim().parse().ok()?, value.trim().parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agent::provider::given::Place;

    fn model_in(arguments: &str) -> Result<Option<String>, Denial> {
        let variables = [("INPUT_CLAUDE_ARGS".into(), arguments.into())];
        model_in_arguments(&Given::new(Place::Action, variables))
    }

    #[test]
    fn only_the_model_is_taken_from_the_arguments() {
        assert_eq!(
            model_in("--max-turns 5\n--model 'a:0'\n"),
            Ok(Some("a:0".into()))
        );
        assert_eq!(
            model_in("--model=b --system-prompt Don't"),
            Ok(Some("b".into()))
        );
        assert_eq!(model_in("--allowedTools Bash"), Ok(None));
        assert!(model_in("--model").is_err());
    }

    #[test]
    fn a_custom_header_is_a_secret_if_its_name_says_so() {
        let headers =
            headers("X-Team: platform-tools\n\nX-Gateway-Key: a-gateways-own-value").unwrap();
        assert_eq!(headers["x-team"], "platform-tools");
        let secrets = Secrets::default();
        assert_eq!(secrets.redact("platform-tools"), "platform-tools");
        assert!(!secrets.redact("a-gateways-own-value").contains("own"));
    }
}
