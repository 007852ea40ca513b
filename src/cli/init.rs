//! `galley init`: writes the profiles, the workflow and the issue form, and tries the checks.

use std::fs;
use std::io::{self, IsTerminal, Write};
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::{Map, json};

use super::doctor;
use super::terminal::print;
use crate::engine::Interrupt;
use crate::onboarding::committed::{self, PROFILES};
use crate::onboarding::rehearsal::Stage;
use crate::onboarding::settings::{ALLOW_PULLS, names_no_owner};
use crate::onboarding::{
    self, Diagnosis, Flavour, REVIEW_WORKFLOW, WORKFLOW, default_action, trial,
};
use crate::task::Outcome;
use crate::text::pattern;

/// What is left to do in any repository, in order.
const USUAL_STEPS: [&str; 6] = [
    "Commit .galley and .github, and push them to the default branch.",
    "Let Galley try itself, with no model: `gh workflow run galley.yml -f mode=check`. \
     The run's summary has a fix for whatever is missing, such as the next three steps.",
    "Give it a key: `gh secret set ANTHROPIC_API_KEY`, the same for OPENAI_API_KEY, or both.",
    ALLOW_PULLS,
    "Run `gh label create galley`, then `galley doctor` to check all of this.",
    "Open an issue with the form \"Task for Galley\", and add the label.",
];

const REVIEWS_ON_OFFER: &str = "`/galley review` reviews any pull request. \
    To have each writer's reviewed by itself, run `galley init --review`.";

#[derive(clap::Args)]
pub struct Options {
    /// The copy of Galley that the workflow uses
    #[arg(long, value_name = "OWNER/NAME@REF", default_value_t = default_action(), value_parser = parse_action)]
    action: String,
    /// Use the native action, whatever the toolchain
    #[arg(long, conflicts_with = "container")]
    native: bool,
    /// Use the container action, whatever the toolchain
    #[arg(long)]
    container: bool,
    /// Also write the workflow that reviews each writer's pull request
    #[arg(long)]
    review: bool,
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

impl Options {
    /// The action that the user chose, if they did.
    fn flavour(&self) -> Option<Flavour> {
        match (self.native, self.container) {
            (true, _) => Some(Flavour::Native),
            (false, true) => Some(Flavour::Container),
            (false, false) => None,
        }
    }
}

pub async fn main(options: Options) -> Result<Outcome> {
    let mut stage = Stage::open().await?;
    let interrupt = Interrupt::on_signals()?;
    let mut proposals = onboarding::propose(&stage.files, &options.action, options.flavour())?;
    let may_keep_profiles =
        !options.force && PROFILES.iter().any(|path| stage.root.join(path).exists());
    let (proposal, mut checks) = if options.no_checks || may_keep_profiles {
        (proposals.remove(0), Vec::new())
    } else {
        let evidence = doctor::evidence(&stage.root).await?;
        let best = trial::best(proposals, &evidence, &interrupt).await?;
        doctor::point_to(&evidence);
        (best.proposal, best.diagnoses)
    };
    let mut files = Vec::new();
    for (path, content) in proposal.files()? {
        files.push(place(&stage.root, path, &content, &options)?);
    }
    let mut notes = proposal.notes;
    if wants_reviews(&stage.root, &options)? {
        let workflow = &proposal.review_workflow;
        files.push(place(&stage.root, REVIEW_WORKFLOW, workflow, &options)?);
    } else {
        notes.push(REVIEWS_ON_OFFER.into());
    }
    let standards = stage.standards()??;
    if may_keep_profiles && !options.no_checks {
        checks = doctor::rehearse(&mut stage, &standards, &interrupt).await?;
    }
    let uncommitted =
        committed::uncommitted(&stage.root, &stage.files).filter(|_| may_keep_profiles);
    checks.extend(committed::ignored(&stage.root).await.or(uncommitted));
    let outcome = Diagnosis::outcome(&checks);

    let summary = Summary {
        next_steps: next_steps(outcome, lacks_owner(&stage.root)),
        files,
        flavour: proposal.flavour,
        notes,
        checks,
    };
    print(&if options.json {
        summary.as_json()
    } else {
        summary.as_text()
    });
    Ok(outcome)
}

/// What became of a file that `init` proposed.
#[derive(Clone, Copy)]
enum Fate {
    Created,
    Unchanged,
    Replaced,
    /// The user's own file stays.
    Kept,
}

impl Fate {
    fn name(self) -> &'static str {
        match self {
            Self::Created => "created",
            Self::Unchanged => "unchanged",
            Self::Replaced => "replaced",
            Self::Kept => "kept",
        }
    }
}

/// Writes one file unless the user's own is to stay. Gives the path that it has, and what became of it.
fn place(root: &Path, path: &str, content: &str, options: &Options) -> Result<(String, Fate)> {
    // A second spelling beside the user's would be a second workflow, or an ambiguous profile.
    let spellings = [path.replace(".yaml", ".yml"), path.replace(".yml", ".yaml")];
    let Some(existing) = spellings.into_iter().find(|path| root.join(path).exists()) else {
        write(root, path, content)?;
        return Ok((path.to_owned(), Fate::Created));
    };
    let fate = if fs::read(root.join(&existing)).is_ok_and(|old| old == content.as_bytes()) {
        Fate::Unchanged
    } else if options.force || agrees(&format!("{existing} exists. Replace it?"))? {
        write(root, &existing, content)?;
        Fate::Replaced
    } else {
        Fate::Kept
    };
    Ok((existing, fate))
}

/// A review costs money on every push, so it is never turned on unasked.
fn wants_reviews(root: &Path, options: &Options) -> Result<bool> {
    if options.review || root.join(REVIEW_WORKFLOW).exists() {
        return Ok(true);
    }
    let may_ask = !options.force && !options.json;
    Ok(may_ask && agrees("Should Galley review each writer's pull request, on every push?")?)
}

fn write(root: &Path, path: &str, content: &str) -> Result<()> {
    let file = root.join(path);
    fs::create_dir_all(file.parent().unwrap_or(root))
        .and_then(|()| fs::write(&file, content))
        .with_context(|| format!("cannot write {path}"))
}

/// Asks the user. With nobody to ask, the answer is no.
fn agrees(question: &str) -> Result<bool> {
    if !io::stdin().is_terminal() || !io::stderr().is_terminal() {
        return Ok(false);
    }
    write!(io::stderr(), "{question} [y/N] ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

fn lacks_owner(root: &Path) -> bool {
    let workflow = fs::read_to_string(root.join(WORKFLOW));
    workflow.is_ok_and(|workflow| names_no_owner(&workflow))
}

fn next_steps(outcome: Outcome, lacks_owner: bool) -> Vec<String> {
    let mut steps = Vec::new();
    if outcome != Outcome::Accepted {
        steps.push("Mend the problems above.".to_owned());
    }
    if lacks_owner {
        steps.push(
            "In .github/workflows/galley*.yml, replace OWNER with the owner of the copy of Galley that you use.".into(),
        );
    }
    steps.extend(USUAL_STEPS.map(String::from));
    steps
}

/// What `init` tells the user.
struct Summary {
    files: Vec<(String, Fate)>,
    flavour: Flavour,
    notes: Vec<String>,
    checks: Vec<Diagnosis>,
    next_steps: Vec<String>,
}

impl Summary {
    fn as_json(&self) -> String {
        let files: Map<_, _> = self
            .files
            .iter()
            .map(|(path, fate)| (path.clone(), json!(fate.name())))
            .collect();
        let summary = json!({
            "files": files, "action": self.flavour, "notes": self.notes, "checks": self.checks,
            "next": self.next_steps,
        });
        format!("{summary:#}")
    }

    fn as_text(&self) -> String {
        let mut text = String::new();
        for (path, fate) in &self.files {
            text += &format!("{:>9}  {path}\n", fate.name());
        }
        text += &format!("\n{}\n", describe(self.flavour));
        for note in &self.notes {
            text += &format!("{note}\n");
        }
        if !self.checks.is_empty() {
            text.push('\n');
            text.extend(self.checks.iter().map(Diagnosis::to_string));
        }
        text += "\nLeft to do:\n";
        for (step, number) in self.next_steps.iter().zip(1..) {
            text += &format!("{number}. {step}\n");
        }
        text
    }
}

fn describe(flavour: Flavour) -> &'static str {
    match flavour {
        Flavour::Container => {
            "The container action has Node, Python and C. For other toolchains, use --native."
        }
        Flavour::Native => "The native action runs with the runner's toolchains and services.",
    }
}

fn parse_action(text: &str) -> Result<String, &'static str> {
    if pattern(r"^[\w.-]+/[\w.-]+@[\w./-]+$").is_match(text) {
        Ok(text.to_owned())
    } else {
        Err("write it like `acme/galley@v0.1.0`")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_summary_ends_with_what_is_left_to_do() {
        let summary = Summary {
            files: vec![
                (WORKFLOW.into(), Fate::Created),
                ("a.yaml".into(), Fate::Kept),
            ],
            flavour: Flavour::Native,
            notes: vec!["A note.".into()],
            checks: vec![Diagnosis::problem("check tests", "fails", "Mend it.")],
            next_steps: next_steps(Outcome::NeedsHuman, true),
        };
        insta::assert_snapshot!(summary.as_text(), @r#"
          created  .github/workflows/galley.yml
             kept  a.yaml

        The native action runs with the runner's toolchains and services.
        A note.

        ✗ check tests: fails
            → Mend it.

        Left to do:
        1. Mend the problems above.
        2. In .github/workflows/galley*.yml, replace OWNER with the owner of the copy of Galley that you use.
        3. Commit .galley and .github, and push them to the default branch.
        4. Let Galley try itself, with no model: `gh workflow run galley.yml -f mode=check`. The run's summary has a fix for whatever is missing, such as the next three steps.
        5. Give it a key: `gh secret set ANTHROPIC_API_KEY`, the same for OPENAI_API_KEY, or both.
        6. In Settings > Actions > General, turn on "Allow GitHub Actions to create and approve pull requests".
        7. Run `gh label create galley`, then `galley doctor` to check all of this.
        8. Open an issue with the form "Task for Galley", and add the label.
        "#);
    }
}
