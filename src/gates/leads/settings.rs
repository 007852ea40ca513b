//! Leads from changes to how the checks run: their scripts, and runners' settings.

use regex::Regex;

use super::list::LeadList;
use super::moved::Moved;
use crate::gates::change::{ChangedFile, Line};
use crate::gates::programs::programs;
use crate::gates::results::GateResults;
use crate::lang::{LANGUAGES, Language, code_regex};
use crate::secrets::Secrets;
use crate::task::LeadKind;

/// A changed line that is more than a comment.
struct Setting<'a> {
    /// `None` if the line is removed.
    number: Option<u32>,
    text: &'a str,
}

/// Adds at most one lead for the file.
pub fn find_changed_settings<'a>(
    file: &'a ChangedFile,
    check_commands: &[&str],
    leads: &mut LeadList<'a>,
) {
    if let Some((kind, setting)) = gravest_setting(file, check_commands) {
        leads.add(file, kind, setting.number, setting.text);
    }
}

/// Points at a changed file that has been found to stand behind a check, unless another lead does.
pub fn add_changed_setting(file: &ChangedFile, secrets: &Secrets, results: &mut GateResults) {
    let has_lead = results.leads.iter().any(|lead| lead.path == file.path());
    if let Some(setting) = settings(file).next().filter(|_| !has_lead) {
        let mut leads = LeadList::new(secrets);
        leads.add(file, LeadKind::RunnerConfig, setting.number, setting.text);
        results.leads.extend(leads.finish());
    }
}

fn gravest_setting<'a>(
    file: &'a ChangedFile,
    check_commands: &[&str],
) -> Option<(LeadKind, Setting<'a>)> {
    let first = settings(file).next()?;
    if check_commands
        .iter()
        .any(|command| runs_file(command, file.path()))
    {
        return Some((LeadKind::CheckScript, first));
    }
    for language in LANGUAGES {
        let places = language.runner_settings();
        if places.files.is_match(file.path()) {
            return Some((LeadKind::RunnerConfig, first));
        }
        if let Some((manifests, lines)) = places.in_manifests
            && manifests.is_match(file.path())
        {
            return in_manifest(file, language, lines, check_commands);
        }
    }
    None
}

/// The added lines that make an exception, the other added lines, and then the removed ones.
fn settings(file: &ChangedFile) -> impl Iterator<Item = Setting<'_>> {
    let exception = code_regex!(r"(?i)ignore|exclude|disable|skip|omit|deselect|\boff\b");
    let mut added: Vec<_> = file.added_lines().collect();
    added.sort_by_cached_key(|line| !exception.is_match(&line.text));
    let added = added.into_iter().map(|line| (Some(line.number), line));
    let removed = file.removed_lines().map(|line| (None, line));
    added
        .chain(removed)
        .filter(|(_, line): &(_, &Line)| !line.is_comment() && !line.is_blank())
        .map(|(number, line)| Setting {
            number,
            text: line.text.trim(),
        })
}

/// The first changed line of a manifest that is a script which a check runs, or else the first that is a runner's setting.
fn in_manifest<'a>(
    file: &'a ChangedFile,
    language: &dyn Language,
    runner_lines: &Regex,
    check_commands: &[&str],
) -> Option<(LeadKind, Setting<'a>)> {
    // A line that only gained a comma is on both sides.
    let mut added = Moved::new(file.added_lines().map(|line| &line.text));
    let mut removed = Moved::new(file.removed_lines().map(|line| &line.text));
    let mut found = Vec::new();
    for setting in settings(file) {
        let kind = if check_commands
            .iter()
            .any(|command| language.runs_manifest_script(command, setting.text))
        {
            LeadKind::CheckScript
        } else if runner_lines.is_match(setting.text) {
            LeadKind::RunnerConfig
        } else {
            continue;
        };
        let other_side = if setting.number.is_some() {
            &mut removed
        } else {
            &mut added
        };
        if !other_side.excuses(setting.text) {
            found.push((kind, setting));
        }
    }
    found.into_iter().min_by_key(|(kind, _)| *kind)
}

/// Whether `command` runs the file `path`. One that is only an argument, as in `mypy app.py`, is not run.
fn runs_file(command: &str, path: &str) -> bool {
    programs(command).into_iter().any(|program| match program {
        "make" => matches!(path, "Makefile" | "makefile" | "GNUmakefile"),
        "just" => path.eq_ignore_ascii_case("justfile"),
        _ => program == path,
    })
}
