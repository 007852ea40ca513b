//! `galley verify`: the gates on anybody's branch, with no agent.

use std::path::Path;

use anyhow::{Result, bail};
use serde::Serialize;
use tracing::{info, warn};

use super::print;
use crate::contract::{ChangedTest, Contract, Task};
use crate::engine::{Interrupt, nonce, probe, sandbox_for};
use crate::evidence::Evidence;
use crate::forge::{Forge, Local};
use crate::gates::{
    self, CheckRunner, ProofRequirement, Requirements, RunCache, ScreeningRules, TestChoice,
    WaiverPolicy,
};
use crate::ids::CommitId;
use crate::input::InvalidInput;
use crate::report::{self, Audience};
use crate::sandbox::Account;
use crate::secrets::Secrets;
use crate::task::{FORMAT_VERSION, GateReport, Origin, Outcome, TaskKey};
use crate::workspace::{Git, Repository, Workspace};

/// The name of the run, and so of its evidence folder.
const NAME: &str = "verify";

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
    /// Accept a check that fails on the base too, or a doubtful file, like the commit trailer `Waive: SUBJECT -- REASON`
    #[arg(long, value_name = "SUBJECT")]
    waive: Vec<String>,
    /// Let the change touch protected paths, as a maintainer's may
    #[arg(long)]
    allow_protected: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

/// The commits to judge.
struct Range {
    /// The tip of the branch that they would be merged into.
    target: CommitId,
    fork: CommitId,
    head: CommitId,
}

/// What `--json` prints.
#[derive(Serialize)]
struct Verification<'a> {
    version: u32,
    passed: bool,
    base: &'a CommitId,
    head: &'a CommitId,
    #[serde(flatten)]
    gates: &'a GateReport,
    evidence: &'a Path,
}

pub async fn main(options: Options) -> Result<Outcome> {
    let range = Range::of(&options).await?;
    let evidence_folder = super::user::evidence_folder(Path::new("."), NAME).await?;
    let evidence = Evidence::new(evidence_folder, Secrets::default());
    let gates = run_gates(&range, &options, &evidence).await?;

    let verification = Verification {
        version: FORMAT_VERSION,
        passed: gates.failures.is_empty(),
        base: &range.fork,
        head: &range.head,
        gates: &gates,
        evidence: evidence.path(),
    };
    evidence.write_json("gates.json", &verification);
    if options.json {
        print(&serde_json::to_string_pretty(&verification)?);
    } else {
        print(&report::verification(&gates));
    }
    Ok(if verification.passed {
        Outcome::Accepted
    } else {
        Outcome::NeedsHuman
    })
}

/// Runs the gates in a folder of their own, with the trailers and options in place of an agent's answer.
async fn run_gates(range: &Range, options: &Options, evidence: &Evidence) -> Result<GateReport> {
    let interrupt = Interrupt::on_signals()?;
    let mut workspace = Workspace::beside(Path::new("."), Account::unprivileged()?).await?;
    let repository = workspace.repository.clone();
    let contract = contract(&repository, range, options).await?;
    let origin = Origin {
        key: TaskKey::Local(NAME.into()),
        nonce: nonce(),
        base: repository.revision(&range.fork).await?,
        base_branch: options.base.clone(),
        branch: options.head.clone(),
        inherited: None,
    };
    let changed_tests = range
        .declarations("Changed-Test", &options.changed_test)
        .await?;
    let waived = range.declarations("Waive", &options.waive).await?;
    let requirements = Requirements {
        screening: Some(ScreeningRules::new(&contract, &origin)),
        broken_behaviors: &[],
        asked: &range.log("%B").await?,
        proofs: vec![proof_requirement(range, options).await?],
        changed_tests: &changed_tests,
        waivers: WaiverPolicy::NeedReasons(&waived),
        audience: Audience::Person,
        contributed: None,
    };

    let clone = Local::open(Path::new("."), None).await?;
    repository.use_lfs(&origin.base, clone.remote()).await?;
    workspace.name_base(&origin.base_branch);
    let sandbox = sandbox_for(&workspace, &contract.standards, &interrupt)?;
    probe(&sandbox, false).await?;
    let mut cache = RunCache::default();
    let mut runner = CheckRunner::new(
        &mut workspace,
        &sandbox,
        &contract.standards,
        &origin.base,
        evidence,
        &mut cache,
    )?;
    let head = repository.revision(&range.head).await?;
    gates::run(&mut runner, &head.tree, &requirements).await
}

/// A contract with no task, and with the standards of the branch that the commits would be merged into.
async fn contract(repository: &Repository, range: &Range, options: &Options) -> Result<Contract> {
    let target = repository.revision(&range.target).await?;
    let mut standards = repository.standards(&target.tree).await?;
    for note in &standards.notes {
        info!("{note}");
    }
    if options.allow_protected {
        standards.quality.protected_paths.clear();
    }
    Ok(Contract::new(Task::default(), standards, &[])?)
}

async fn proof_requirement(range: &Range, options: &Options) -> Result<ProofRequirement> {
    let in_trailer = range.trailers("Untested").await?.pop();
    Ok(ProofRequirement {
        tests: if options.require_proof {
            TestChoice::Any
        } else {
            TestChoice::AnyIfAdded
        },
        untested_because: options.untested.clone().or(in_trailer),
        may_be_waived: !options.require_proof,
        ..ProofRequirement::for_whole_change()
    })
}

impl Range {
    async fn of(options: &Options) -> Result<Self> {
        let target = resolve(&options.base).await?;
        let head = resolve(&options.head).await?;
        let Ok(fork) = git(&["merge-base", &target.0, &head.0]).await else {
            bail!(InvalidInput(
                "The two share no commit. In a shallow clone, run `git fetch --unshallow`.".into()
            ));
        };
        let status = ["status", "--porcelain", "--untracked-files=no"];
        if options.head == "HEAD" && git(&status).await.is_ok_and(|changes| !changes.is_empty()) {
            warn!("Only commits are judged, so your uncommitted changes do not count");
        }
        Ok(Self {
            target,
            fork: CommitId(fork),
            head,
        })
    }

    /// Each `SUBJECT -- REASON` that is `given` as an option, or as a trailer with this key.
    async fn declarations(&self, key: &str, given: &[String]) -> Result<Vec<ChangedTest>> {
        let mut declarations = Vec::new();
        for text in given.iter().chain(&self.trailers(key).await?) {
            let (subject, reason) = text.split_once(" -- ").unwrap_or((text, "none"));
            declarations.push(ChangedTest {
                test: subject.trim().into(),
                reason: reason.trim().into(),
            });
        }
        Ok(declarations)
    }

    async fn log(&self, format: &str) -> Result<String> {
        let commits = format!("{}..{}", self.fork, self.head);
        git(&["log", &format!("--format={format}"), &commits]).await
    }

    async fn trailers(&self, key: &str) -> Result<Vec<String>> {
        let format = format!("%(trailers:key={key},valueonly,unfold)");
        let values = self.log(&format).await?;
        Ok(values
            .lines()
            .filter(|value| !value.is_empty())
            .map(String::from)
            .collect())
    }
}

async fn git(arguments: &[&str]) -> Result<String> {
    Git::at(Path::new("."), arguments).text().await
}

async fn resolve(name: &str) -> Result<CommitId> {
    match Git::commit_named(Path::new("."), name).await {
        Some(commit) => Ok(commit),
        None => bail!(InvalidInput(format!(
            "`{name}` is no commit of this repository. Fetch it first."
        ))),
    }
}
