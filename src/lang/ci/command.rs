//! Writes statements as one command for `sh -c`, with the variables that it needs.

use super::job::{RUNNER_TEMP, WORKSPACE};
use super::statement::Statement;
use crate::lang::project::{Env, quote};
use crate::text::compiled;

const PYTHON_VERSION: &str = "${PYTHON_VERSION}";
const PYTHON_TAG: &str = "${PYTHON_TAG}";
/// What a runner would set, and how the command sets it if it refers to it.
const BINDINGS: [(&str, &str); 8] = [
    ("GITHUB_WORKSPACE", r#""$PWD""#),
    ("RUNNER_TEMP", r#""$HOME""#),
    ("RUNNER_OS", "Linux"),
    ("GITHUB_ENV", "/dev/null"),
    ("GITHUB_OUTPUT", "/dev/null"),
    ("GITHUB_STEP_SUMMARY", "/dev/null"),
    (
        "PYTHON_VERSION",
        r#"$(python3 -V | cut -c8- | cut -d. -f1,2)"#,
    ),
    (
        "PYTHON_TAG",
        r#"py$(python3 -V | cut -c8- | cut -d. -f1,2 | tr -d .)"#,
    ),
];

#[derive(Debug, Clone, PartialEq)]
pub struct Command {
    pub text: String,
    pub env: Env,
}

/// Writes the commands of one job.
pub struct Writer {
    /// The version of Python that the job installs. Commands that name it get the one that is installed instead.
    pub python_version: Option<String>,
}

impl Writer {
    /// One command for `statements`, which are all of one step.
    pub fn command(&self, statements: &[&Statement]) -> Command {
        let first = statements[0];
        let mut lines = Vec::new();
        let mut env = Env::new();
        for (name, value) in &first.env {
            let word = self.with_installed_python(&shell_word(value));
            if word == quote(value) {
                env.insert(name.clone(), value.clone());
            } else {
                lines.push(format!("export {name}={word}"));
            }
        }
        if !first.folder.is_empty() {
            lines.push(format!("cd {}", shell_word(&first.folder)));
        }
        let mut in_effect = 0;
        for statement in statements {
            let own = statement.context[in_effect..]
                .iter()
                .chain([&statement.text]);
            lines.extend(own.map(|line| self.with_installed_python(line)));
            in_effect = statement.context.len();
        }
        let script = lines.join("\n");
        let referred = BINDINGS.iter().filter(|(name, _)| {
            let is_used =
                script.contains(&format!("${name}")) || script.contains(&format!("${{{name}"));
            is_used && !env.contains_key(*name)
        });
        lines.splice(
            0..0,
            referred.map(|(name, value)| format!("{name}={value}")),
        );
        let text = joined(&lines, first.has_pipefail);
        Command { text, env }
    }

    /// `script` with the installed Python wherever it names the job's, as in `py313-django` or `--python 3.13`.
    fn with_installed_python(&self, script: &str) -> String {
        let versions =
            compiled!(r"(--python[ =]['\x22]?|[=<>~@]=|@)?(py3[0-9]+|[0-9][0-9.]*[0-9])");
        let own = self.python_version.as_deref().unwrap_or_default();
        let own_tag = format!("py{}", own.replace('.', ""));
        let replaced = versions.replace_all(script, |found: &regex::Captures| {
            let before = found.get(1).map_or("", |before| before.as_str());
            let variable = match &found[2] {
                version if before.starts_with("--python") && version.starts_with("3.") => {
                    PYTHON_VERSION
                }
                version if before.is_empty() && version == own => PYTHON_VERSION,
                tag if before.is_empty() && tag == own_tag => PYTHON_TAG,
                _ => return found[0].to_owned(),
            };
            let start = found.get(2).map_or(0, |version| version.start());
            if ends_in_single_quotes(&script[..start]) {
                format!("{before}'{variable}'")
            } else {
                format!("{before}{variable}")
            }
        });
        replaced.into_owned()
    }
}

fn ends_in_single_quotes(script: &str) -> bool {
    let mut open = None;
    for letter in script.chars().filter(|letter| matches!(letter, '\'' | '"')) {
        open = match open {
            None => Some(letter),
            Some(quote) if quote == letter => None,
            inside => inside,
        };
    }
    open == Some('\'')
}

/// `text` as one word, in which only the runner's paths are expanded.
fn shell_word(text: &str) -> String {
    for variable in [WORKSPACE, RUNNER_TEMP] {
        if text.contains(variable) {
            let parts = text.split(variable).map(|part| {
                if part.is_empty() {
                    String::new()
                } else {
                    shell_word(part)
                }
            });
            return parts.collect::<Vec<_>>().join(&format!("\"{variable}\""));
        }
    }
    quote(text)
}

/// The lines as a chain, or else as the Bash script that GitHub would run.
fn joined(lines: &[String], has_pipefail: bool) -> String {
    let needs_bash = compiled!(
        r"\n|\[\[|[<>=]\(|<<<|&>| == |\$'|\$\{[^}]*[/^,:]|(^|[^$])\{\S*,|^(pushd|shopt|set|declare) |source "
    );
    let is_chain = lines.iter().all(|line| {
        let binds_loosely = lines.len() > 1
            && (line.contains("||") || line.starts_with(['[', '!']) || line.starts_with("test "));
        let has_pipe = has_pipefail && line.contains(" | ") && !line.starts_with("PYTHON_");
        !needs_bash.is_match(line) && !binds_loosely && !has_pipe
    });
    if is_chain {
        return lines.join(" && ");
    }
    let options = if has_pipefail {
        "-eo pipefail -c"
    } else {
        "-ec"
    };
    format!(
        "bash {options} '{}'",
        lines.join("\n").replace('\'', r"'\''")
    )
}
