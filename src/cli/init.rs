//! `galley init`: writes the profiles, the workflow and the issue form, and tries the checks.

use std::fs;
use std::io::{self, IsTerminal};
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::json;

use super::{doctor, print};
use crate::engine::Interrupt;
use crate::onboarding::rehearsal::Stage;
use crate::onboarding::settings::ALLOW_PULLS;
use crate::onboarding::{self, DEFAULT_ACTION, Diagnosis, Flavour, WORKFLOW};
use crate::task::Outcome;
use crate::text::pattern;

#[derive(clap::Args)]
pub struct Options {
    /// The copy of Galley that the workflow uses
    #[arg(long, value_name = "OWNER/NAME@REF", default_value = DEFAULT_ACTION, value_parser = action)]
    action: String,
    /// Use the native action, whatever the toolchain
    #[arg(long, conflicts_with = "container")]
    native: bool,
    /// Use the container action, whatever the toolchain
    #[arg(long)]
    container: bool,
    /// Replace files that exist, without asking
    #[arg(long)]
    force: bool,
    /// Do not try the checks
    #[arg(long)]
    no_checks: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub async fn main(options: Options) -> Result<Outcome> {
    let mut stage = Stage::open().await?;
    let flavour = options
        .native
        .then_some(Flavour::Native)
        .or(options.container.then_some(Flavour::Container));
    let proposal = onboarding::propose(&stage.files, &options.action, flavour)?;
    let mut files = Vec::new();
    for (path, content) in &proposal.files {
        files.push(place(&stage.root, path, content, options.force)?);
    }
    let standards = stage.standards()??;
    let checks = if options.no_checks {
        Vec::new()
    } else {
        doctor::rehearse(&mut stage, &standards, &Interrupt::on_signals()?).await?
    };

    let has_no_owner = files.iter().any(|(path, _)| path == WORKFLOW)
        && fs::read_to_string(stage.root.join(WORKFLOW))?.contains("uses: OWNER/");
    let owner =
        format!("In {WORKFLOW}, replace OWNER with the owner of the copy of Galley that you use.");
    let steps = [
        "Commit .galley and .github, and push them to the default branch.",
        "Let Galley try itself, with no model: `gh workflow run galley.yml -f mode=check`. The run's summary has a fix for whatever is missing, such as the next three steps.",
        "Give it a key: `gh secret set ANTHROPIC_API_KEY`, the same for OPENAI_API_KEY, or both.",
        ALLOW_PULLS,
        "Run `gh label create galley`, then `galley doctor` to check all of this.",
        "Open an issue with the form \"Task for Galley\", and add the label.",
    ];
    let outcome = Diagnosis::outcome(&checks);
    let first = [
        (outcome != Outcome::Accepted).then_some("Mend the problems above."),
        has_no_owner.then_some(&owner),
    ];
    let steps: Vec<_> = first.into_iter().flatten().chain(steps).collect();
    if options.json {
        let files: serde_json::Value = files.into_iter().collect();
        let (action, notes) = (proposal.flavour, proposal.notes);
        print(&format!(
            "{:#}",
            json!({"files": files, "action": action, "notes": notes, "checks": checks, "next": steps})
        ));
    } else {
        let choice = match proposal.flavour {
            Flavour::Container => {
                "The container action has Node, Python and C. For other toolchains, use --native."
            }
            Flavour::Native => "The native action runs with the runner's toolchains and services.",
        };
        let parts: [String; 4] = [
            files
                .iter()
                .map(|(path, fate)| format!("{fate:>9}  {path}\n"))
                .collect(),
            proposal
                .notes
                .iter()
                .fold(format!("{choice}\n"), |text, note| text + note + "\n"),
            checks.iter().map(Diagnosis::to_string).collect(),
            steps
                .iter()
                .zip(1..)
                .fold("Left to do:\n".into(), |text, (step, number)| {
                    text + &format!("{number}. {step}\n")
                }),
        ];
        print(
            &parts
                .into_iter()
                .filter(|part| !part.is_empty())
                .collect::<Vec<_>>()
                .join("\n"),
        );
    }
    Ok(outcome)
}

/// Writes one file unless the user's own is to stay. Returns its path, and what became of it.
fn place(root: &Path, path: &str, content: &str, force: bool) -> Result<(String, &'static str)> {
    // A second spelling beside the user's would be a second workflow, or an ambiguous profile.
    let spellings = [path.replace(".yaml", ".yml"), path.replace(".yml", ".yaml")];
    let existing = spellings.into_iter().find(|it| root.join(it).exists());
    let fate = match &existing {
        None => "created",
        Some(path) if fs::read(root.join(path)).is_ok_and(|old| old == content.as_bytes()) => {
            "unchanged"
        }
        Some(path) if force || agrees(&format!("{path} exists. Replace it?"))? => "replaced",
        Some(_) => "kept",
    };
    let path = existing.unwrap_or(path.into());
    if matches!(fate, "created" | "replaced") {
        let file = root.join(&path);
        let written = fs::create_dir_all(file.parent().unwrap_or(root))
            .and_then(|()| fs::write(&file, content));
        written.with_context(|| format!("cannot write {path}"))?;
    }
    Ok((path, fate))
}

/// With nobody to ask, the answer is no.
fn agrees(question: &str) -> Result<bool> {
    let mut answer = String::new();
    if io::stdin().is_terminal() && io::stderr().is_terminal() {
        eprint!("{question} [y/N] ");
        io::stdin().read_line(&mut answer)?;
    }
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

fn action(text: &str) -> Result<String, &'static str> {
    let shape = pattern(r"^[\w.-]+/[\w.-]+@[\w./-]+$");
    shape
        .is_match(text)
        .then(|| text.into())
        .ok_or("write it like `acme/galley@v0.1.0`")
}
