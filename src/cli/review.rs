//! `galley review`: the review that a pull request would get, of the branch that is checked out.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

use super::print;
use super::task_result::TaskResult;
use super::user::{author, credentials, evidence_folder, mention_uncommitted_work, run_context};
use crate::engine::{Finished, Interrupt, nonce, run_task};
use crate::forge::Local;
use crate::ids::CommitId;
use crate::input::InvalidInput;
use crate::report;
use crate::sandbox::Account;
use crate::task::{
    Outcome, Provenance, Record, Request, RequestKind, ReviewRequest, Submission, TaskKey,
};
use crate::text::clip;
use crate::workspace::{Git, Workspace};

/// Where the default branch is looked for, in this order.
const USUAL_BASES: [&str; 5] = [
    "origin/HEAD",
    "origin/main",
    "origin/master",
    "main",
    "master",
];
const MAX_DESCRIPTION_BYTES: usize = 20_000;

#[derive(clap::Args)]
pub struct Options {
    /// The branch that this one would be merged into. The profiles are read from it [default: the default branch]
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub async fn main(options: Options) -> Result<Outcome> {
    let result = match review(&options).await {
        Err(error) if options.json => TaskResult::failed(String::new(), &error),
        result => result?,
    };
    result.log();
    let is_reviewed = result.ending.outcome == Outcome::Reviewed;
    let reviewed = result.record.as_ref().filter(|_| is_reviewed);
    if options.json {
        let mut json = result.to_json();
        json["review"] = reviewed.map_or(Value::Null, review_as_json);
        print(&format!("{json:#}"));
    } else if let Some(text) = reviewed.and_then(report::latest_review) {
        print(&text);
    }
    Ok(result.ending.outcome)
}

async fn review(options: &Options) -> Result<TaskResult> {
    let folder = Path::new(".");
    let submission = submission(options).await?;
    mention_uncommitted_work(folder, &[]).await;
    // Reviews of one branch share a record, so that a later one covers what is new.
    let name = format!("review-{}", submission.branch.replace('/', "-"));
    let forge = Local::open(folder, None).await?;
    let mut forge = forge.based_on(&submission.base_branch, &submission.base_tip);
    let evidence: PathBuf = evidence_folder(folder, &name).await?;
    let account = Account::unprivileged()?;
    let context = run_context(
        credentials(account.as_ref()),
        evidence.clone(),
        author(folder).await,
        Interrupt::on_signals()?,
    )?;
    let review = ReviewRequest {
        submission,
        is_typed: true,
    };
    let request = Request {
        id: nonce(),
        kind: RequestKind::Review(Box::new(review)),
        text: None,
    };
    let mut workspace = Workspace::beside(folder, account).await?;
    let key = TaskKey::Local(name.clone());
    let Finished { ending, record } =
        run_task(&mut forge, &mut workspace, &key, &request, &context).await?;
    Ok(TaskResult {
        name,
        ending,
        record,
        evidence: evidence.is_dir().then_some(evidence),
    })
}

/// The branch that is checked out, with its commits' messages in place of a description.
async fn submission(options: &Options) -> Result<Submission> {
    let head = commit_named("HEAD").await;
    let head = head.context("Run Galley inside a git repository that has a commit")?;
    let (base_branch, base_tip) = base(options).await?;
    let mut branch = git(&["branch", "--show-current"]).await?;
    if branch.is_empty() {
        branch = format!("{head:.12}");
    }
    let range = format!("{base_tip}..{head}");
    let messages = git(&["log", "--reverse", "--no-merges", "--format=%B", &range]).await?;
    let title = messages.lines().next().unwrap_or(&branch);
    let rest = messages.strip_prefix(title).unwrap_or_default();
    Ok(Submission {
        title: title.to_owned(),
        description: clip(rest.trim(), MAX_DESCRIPTION_BYTES).into_owned(),
        branch,
        head,
        base_branch,
        base_tip,
        provenance: Provenance::Insider,
    })
}

async fn base(options: &Options) -> Result<(String, CommitId)> {
    if let Some(name) = &options.base {
        let Some(tip) = commit_named(name).await else {
            bail!(InvalidInput(format!(
                "`{name}` is no commit of this repository. Fetch it first."
            )));
        };
        return Ok((branch_of(name, &tip).await, tip));
    }
    for name in USUAL_BASES {
        if let Some(tip) = commit_named(name).await {
            return Ok((branch_of(name, &tip).await, tip));
        }
    }
    bail!(InvalidInput(
        "Galley cannot tell which branch this one would be merged into. Name it with `--base`."
            .into()
    ))
}

/// The branch that `name` means, without its remote. For a name such as `HEAD~2`, that is its commit.
async fn branch_of(name: &str, tip: &CommitId) -> String {
    let full = git(&["rev-parse", "--verify", "--symbolic-full-name", name]).await;
    let full = full.unwrap_or_default();
    let of_remote = full.strip_prefix("refs/remotes/");
    let of_remote = of_remote.and_then(|rest| Some(rest.split_once('/')?.1));
    let branch = of_remote.or(full.strip_prefix("refs/heads/"));
    branch.unwrap_or(&tip.0).to_owned()
}

fn review_as_json(record: &Record) -> Value {
    let last = record.attempts.last();
    let review = last.and_then(|last| last.review.as_ref());
    let ledger = record.ledger(record.attempts.len());
    let mut findings = Vec::new();
    for finding in &ledger.open {
        let mut json = json!(finding);
        json["test"] = json!(ledger.tests.get(finding.id()));
        findings.push(json);
    }
    json!({
        "base": record.origin.base.commit,
        "head": record.head().commit,
        "accepted": last.is_some_and(|last| last.is_accepted()),
        "summary": review.map(|review| &review.verdict.summary),
        "findings": findings,
        "rulings": review.map_or(&[][..], |review| &review.verdict.waivers),
        "gates": last.and_then(|last| last.gate_report.as_ref()),
        "text": report::latest_review(record),
    })
}

async fn commit_named(name: &str) -> Option<CommitId> {
    Git::commit_named(Path::new("."), name).await
}

async fn git(arguments: &[&str]) -> Result<String> {
    Git::at(Path::new("."), arguments).text().await
}
