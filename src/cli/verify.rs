//! `galley verify`: the gates on anybody's branch, with no agent.

use std::path::Path;

use anyhow::{Context, Result};
use tracing::{info, warn};

use super::print;
use crate::contract::{Contract, Evidence as Kind, Standards, Task};
use crate::engine::{Interrupt, nonce, probe, sandbox_for};
use crate::evidence::Evidence;
use crate::gates::{self, Bench, Case, Lab};
use crate::report;
use crate::review::ChangedTest;
use crate::review::proof::{Demand, Offered};
use crate::sandbox::Account;
use crate::secrets::Secrets;
use crate::state::{CommitId, FORMAT_VERSION, Origin, Outcome};
use crate::workspace::{Git, Workspace};

#[derive(clap::Args)]
pub struct Options {
    /// The branch that this one would be merged into. The profiles are read from it
    #[arg(long, value_name = "REF")]
    base: String,
    /// The commit to judge
    #[arg(long, value_name = "REF", default_value = "HEAD")]
    head: String,
    /// Demand a test that fails on the base even of a change that adds no test
    #[arg(long, conflicts_with = "untested")]
    require_proof: bool,
    /// Say why no test can prove the change, like the commit trailer `Untested: REASON`
    #[arg(long, value_name = "REASON")]
    untested: Option<String>,
    /// Declare old tests that had to change, like the commit trailer `Changed-Test: NAME -- REASON`
    #[arg(long, value_name = "NAME")]
    changed_test: Vec<String>,
    /// Let the change touch protected paths, as a maintainer's may
    #[arg(long)]
    allow_protected: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub async fn main(options: Options) -> Result<Outcome> {
    let here = Path::new(".");
    let git = async |arguments: &[&str]| Git::at(here, arguments).text().await;
    let resolve = async |name: &str| {
        let commit = git(&["rev-parse", "--verify", "--end-of-options", &format!("{name}^{{commit}}")]).await;
        commit.map(CommitId).map_err(|_| {
            Outcome::Invalid.because(format!("`{name}` is no commit of this repository. Fetch it first."))
        })
    };
    let (target, head) = (resolve(&options.base).await?, resolve(&options.head).await?);
    let fork = git(&["merge-base", &target.0, &head.0]).await.ok();
    let fork =
        CommitId(fork.context("The two share no commit. In a shallow clone, run `git fetch --unshallow`")?);
    if options.head == "HEAD"
        && !git(&["status", "--porcelain", "--untracked-files=no"]).await.unwrap_or_default().is_empty()
    {
        warn!("Only commits are judged, so your uncommitted changes do not count");
    }
    let trailers = async |key: &str| {
        let format = format!("--format=%(trailers:key={key},valueonly,unfold)");
        git(&["log", &format, &format!("{fork}..{head}")])
            .await
            .map(|text| text.lines().filter(|it| !it.is_empty()).map(String::from).collect::<Vec<_>>())
    };
    let changed_tests: Vec<_> = options
        .changed_test
        .iter()
        .chain(&trailers("Changed-Test").await?)
        .map(|it| declaration(it))
        .collect();
    let demand = Demand {
        id: "The change".into(),
        evidence: Kind::NewTest,
        tests: if options.require_proof { Offered::Any } else { Offered::AnyIfAdded },
        skeleton: Vec::new(),
        untested_because: options.untested.clone().or(trailers("Untested").await?.pop()),
        may_be_waived: !options.require_proof,
    };

    let interrupt = Interrupt::on_signals()?;
    let mut workspace = Workspace::beside(here, Account::unprivileged()?).await?;
    let repository = workspace.repository.clone();
    let (base, tree) = (repository.revision(&fork).await?, repository.revision(&head).await?.tree);
    let mut standards =
        Standards::read(&repository.standards_files(&repository.revision(&target).await?.tree).await?)?;
    standards.notes.iter().for_each(|note| info!("{note}"));
    if options.allow_protected {
        standards.quality.protected_paths.clear();
    }
    let contract = Contract::new(Task::default(), standards, &[])?;
    let (name, branch, base_branch) = ("verify".to_owned(), options.head, options.base);
    let origin = Origin { name, issue: None, nonce: nonce(), base, base_branch, branch, inherited: None };
    let evidence = Evidence::new(super::run::evidence_folder(here, &origin.name).await?, Secrets::default());

    let screening = gates::screen(&repository, &contract, &origin, None, &tree, evidence.secrets()).await?;
    let mut trial = None;
    if screening.failures.is_empty() {
        let sandbox = sandbox_for(&workspace, &contract.standards, &interrupt)?;
        probe(&sandbox, false).await?;
        let mut lab =
            Lab::set_up(&mut workspace, &sandbox, &contract.standards, &origin.base, &evidence).await?;
        let case = Case { tree: &tree, demands: vec![demand], changed_tests: &changed_tests };
        trial =
            Some(Bench { lab: &mut lab, workspace: &mut workspace, evidence: &evidence }.trial(case).await?);
    }
    let mut failures = screening.failures;
    failures.extend(trial.iter_mut().flat_map(|trial| trial.failures.drain(..)));
    for failure in &mut failures {
        // A person declares with a trailer what an agent puts in its answer.
        failure.message =
            failure.message.replace("in `changed_tests`", "in a commit trailer `Changed-Test:`");
        failure.message = failure.message.replace("in `untested_because`", "in a commit trailer `Untested:`");
    }
    let mut result = serde_json::json!({"version": FORMAT_VERSION, "passed": failures.is_empty(), "base": fork, "head": head});
    let fields =
        serde_json::to_value(trial.clone().unwrap_or_default())?.as_object().cloned().unwrap_or_default();
    fields.into_iter().for_each(|(name, value)| result[name] = value);
    (result["failures"], result["evidence"]) =
        (serde_json::to_value(&failures)?, serde_json::to_value(evidence.path())?);
    evidence.write_json("gates.json", &result)?;
    print(&if options.json {
        format!("{result:#}")
    } else {
        report::verification(&failures, trial.as_ref())
    });
    Ok(if failures.is_empty() { Outcome::Accepted } else { Outcome::NeedsHuman })
}

fn declaration(text: &str) -> ChangedTest {
    let (test, reason) = text.split_once(" -- ").unwrap_or((text, "none"));
    ChangedTest { test: test.trim().into(), reason: reason.trim().into() }
}
