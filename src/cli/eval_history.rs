//! `galley eval history`: makes cases of the repository's merged commits.

use std::collections::HashSet;
use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use tracing::{Instrument, info, info_span};

use super::eval_agents::load_suite;
use super::eval_output::write;
use super::terminal::print;
use super::user::{evidence_folder, github};
use crate::contract::is_yaml;
use crate::engine::Interrupt;
use crate::eval::end_to_end::{MergedCommit, Miner, Profile, Site, merged_commits};
use crate::evidence::Evidence;
use crate::forge::github::GitHub;
use crate::ids::CommitId;
use crate::input::InvalidInput;
use crate::sandbox::Account;
use crate::secrets::Secrets;
use crate::task::Outcome;
use crate::text::{count, one_line};
use crate::workspace::Git;

#[derive(clap::Args)]
pub struct Options {
    /// Commits, or ranges such as v1.0..main [default: the history of HEAD]
    #[arg(value_name = "COMMIT")]
    revisions: Vec<String>,
    /// Stop once this many of them have a case [default: 20, or all that are named]
    #[arg(long, short = 'n')]
    count: Option<NonZeroUsize>,
    /// Look at no more than this many commits of a range
    #[arg(long, value_name = "N", default_value = "500")]
    max_commits: NonZeroUsize,
    /// The folder to write the cases to
    #[arg(long, value_name = "DIR", default_value = "evals/history")]
    out: PathBuf,
    /// Take every task from its commit's message, and ask GitHub for no issue
    #[arg(long)]
    no_issues: bool,
}

const USUAL_COUNT: usize = 20;

pub async fn main(options: Options) -> Result<Outcome> {
    let root = work_tree_around(Path::new(".")).await?;
    let commits = merged_commits(&root, &options.revisions, options.max_commits.get()).await?;
    let known = known_solutions(&options.out)?;
    let profile = Profile::read(&root.join(".galley"))?;
    let github = if options.no_issues {
        None
    } else {
        connect(&root).await
    };
    let account = Account::unprivileged()?;
    let interrupt = Interrupt::on_signals()?;
    let evidence = Evidence::new(
        evidence_folder(&root, "eval-history").await?,
        Secrets::default(),
    );
    let miner = Miner {
        site: Site {
            root: &root,
            profile: &profile,
            account: account.as_ref(),
            hidden: &[],
        },
        github: github.as_ref(),
        evidence: &evidence,
        interrupt: &interrupt,
    };

    let usual = if options.revisions.is_empty() {
        USUAL_COUNT
    } else {
        usize::MAX
    };
    let wanted = options.count.map_or(usual, NonZeroUsize::get);
    let mut kept = 0;
    let mut seen = 0;
    for commit in &commits {
        if kept == wanted {
            break;
        }
        seen += 1;
        if known.contains(&commit.id) {
            kept += 1;
            tell("kept", commit, "it has a case already");
            continue;
        }
        let span = info_span!("task", name = commit.short_id());
        let mined = Box::pin(miner.case_of(commit)).instrument(span).await;
        if let Some(ending) = interrupt.reason() {
            bail!(ending.reason);
        }
        match mined? {
            Ok(case) => {
                let file = options.out.join(format!("{}.yaml", case.name));
                write(&file, &evidence.secrets().redact(&case.to_yaml()?))?;
                kept += 1;
                tell("kept", commit, &file.display().to_string());
            }
            Err(reason) => tell("left out", commit, &reason.to_string()),
        }
    }
    print(&format!(
        "\n{} of {}.",
        count(kept, "case"),
        count(seen, "commit")
    ));
    if evidence.path().is_dir() {
        print(&format!(
            "The checks' output is in {}",
            evidence.path().display()
        ));
    }
    if kept == 0 {
        return Ok(Outcome::NeedsHuman);
    }
    print(&format!(
        "Read the tasks, then run: galley eval {} --live",
        options.out.display()
    ));
    Ok(Outcome::Accepted)
}

/// The top of the work tree that `folder` lies in.
pub async fn work_tree_around(folder: &Path) -> Result<PathBuf> {
    match Git::at(folder, &["rev-parse", "--show-toplevel"])
        .text()
        .await
    {
        Ok(top) => Ok(top.into()),
        Err(_) => bail!(InvalidInput(
            "History cases need their repository. Run Galley inside it.".into()
        )),
    }
}

/// The commits that have a case in `folder`. People edit cases, so none is written twice.
fn known_solutions(folder: &Path) -> Result<HashSet<CommitId>> {
    let mut files = fs::read_dir(folder).into_iter().flatten().flatten();
    if !files.any(|file| is_yaml(&file.file_name().to_string_lossy())) {
        return Ok(HashSet::new());
    }
    let cases = load_suite(folder)?.history_cases;
    Ok(cases.into_iter().map(|case| case.solution).collect())
}

async fn connect(root: &Path) -> Option<GitHub> {
    match github(root).await {
        Ok((github, _)) => Some(github),
        Err(error) => {
            info!("Tasks come from the commits' messages, and not from issues. {error}");
            None
        }
    }
}

fn tell(word: &str, commit: &MergedCommit, detail: &str) {
    let subject = one_line(commit.subject(), 60);
    let line = format!(
        "{word:8}  {}  {subject}: {}",
        commit.short_id(),
        one_line(detail, 500)
    );
    // An Actions runner reads `##[` as a command wherever it stands.
    print(&line.replace("##[", "## ["));
}
