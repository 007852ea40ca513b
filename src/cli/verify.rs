//! `galley verify`: the gates on anybody's branch, with no agent.

use std::path::Path;

use anyhow::Result;
use serde::Serialize;
use tracing::{info, warn};

use super::print;
use crate::contract::{ChangedTest, Contract, Evidence as Kind, Task};
use crate::engine::{Interrupt, nonce, probe, sandbox_for};
use crate::evidence::Evidence;
use crate::forge::{Forge, Local};
use crate::gates::{self, Bench, Case, Lab};
use crate::ids::CommitId;
use crate::report;
use crate::review::proof::{Demand, Offered};
use crate::review::{Failure, Gate, GateReport, Waiver};
use crate::sandbox::Account;
use crate::secrets::Secrets;
use crate::task::{FORMAT_VERSION, Origin, Outcome};
use crate::workspace::{Git, Repository, Workspace};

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
    trial: &'a GateReport,
    evidence: &'a Path,
}

pub async fn main(options: Options) -> Result<Outcome> {
    let range = Range::of(&options).await?;
    let interrupt = Interrupt::on_signals()?;
    let mut workspace = Workspace::beside(Path::new("."), Account::unprivileged()?).await?;
    let repository = workspace.repository.clone();
    let contract = contract(&repository, &range, &options).await?;
    let (base, tree) = (
        repository.revision(&range.fork).await?,
        repository.revision(&range.head).await?.tree,
    );
    let (name, branch, base_branch) = (
        "verify".to_owned(),
        options.head.clone(),
        options.base.clone(),
    );
    let origin = Origin {
        key: crate::task::TaskKey::Local(name),
        nonce: nonce(),
        base,
        base_branch,
        branch,
        inherited: None,
    };
    let evidence = Evidence::new(
        super::user::evidence_folder(Path::new("."), &origin.key.to_string()).await?,
        Secrets::default(),
    );

    let screening = gates::screen(
        &repository,
        &contract,
        &origin,
        None,
        &tree,
        evidence.secrets(),
    )
    .await?;
    let mut trial = GateReport {
        failures: screening.failures,
        ..GateReport::default()
    };
    if trial.failures.is_empty() {
        repository
            .use_lfs(
                &origin.base,
                Local::open(Path::new("."), None).await?.remote(),
            )
            .await?;
        let sandbox = sandbox_for(&workspace, &contract.standards, &interrupt)?;
        probe(&sandbox, false).await?;
        let mut lab = Lab::set_up(
            &mut workspace,
            &sandbox,
            &contract.standards,
            &origin.base,
            &evidence,
        )
        .await?;
        let changed_tests = &range
            .declared("Changed-Test", &options.changed_test)
            .await?;
        let case = Case {
            tree: &tree,
            demands: vec![range.demand(&options).await?],
            changed_tests,
        };
        trial = Bench {
            lab: &mut lab,
            workspace: &mut workspace,
            evidence: &evidence,
        }
        .trial(case)
        .await?;
    }
    demand_reasons(&mut trial, &range.declared("Waive", &options.waive).await?);
    trial
        .failures
        .iter_mut()
        .for_each(|failure| failure.message = for_a_person(&failure.message));

    let (passed, base, head) = (trial.failures.is_empty(), &range.fork, &range.head);
    let result = Verification {
        version: FORMAT_VERSION,
        passed,
        base,
        head,
        trial: &trial,
        evidence: evidence.path(),
    };
    evidence.write_json("gates.json", &result)?;
    print(&if options.json {
        serde_json::to_string_pretty(&result)?
    } else {
        report::verification(&trial)
    });
    Ok(if passed {
        Outcome::Accepted
    } else {
        Outcome::NeedsHuman
    })
}

async fn contract(repository: &Repository, range: &Range, options: &Options) -> Result<Contract> {
    let mut standards = repository
        .standards(&repository.revision(&range.target).await?.tree)
        .await?;
    standards.notes.iter().for_each(|note| info!("{note}"));
    if options.allow_protected {
        standards.quality.protected_paths.clear();
    }
    Ok(Contract::new(Task::default(), standards, &[])?)
}

impl Range {
    async fn of(options: &Options) -> Result<Self> {
        let (target, head) = (resolve(&options.base).await?, resolve(&options.head).await?);
        let fork = git(&["merge-base", &target.0, &head.0])
            .await
            .map_err(|_| {
                Outcome::Invalid.because(
                    "The two share no commit. In a shallow clone, run `git fetch --unshallow`.",
                )
            })?;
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

    async fn demand(&self, options: &Options) -> Result<Demand> {
        Ok(Demand {
            id: "The change".into(),
            evidence: Kind::NewTest,
            tests: if options.require_proof {
                Offered::Any
            } else {
                Offered::AnyIfAdded
            },
            skeleton: Vec::new(),
            untested_because: options
                .untested
                .clone()
                .or(self.trailers("Untested").await?.pop()),
            may_be_waived: !options.require_proof,
        })
    }

    /// What the options and the trailers with this key name, each with its reason.
    async fn declared(&self, key: &str, options: &[String]) -> Result<Vec<ChangedTest>> {
        let declaration = |text: &String| {
            let (test, reason) = text.split_once(" -- ").unwrap_or((text, "none"));
            ChangedTest {
                test: test.trim().into(),
                reason: reason.trim().into(),
            }
        };
        Ok(options
            .iter()
            .chain(&self.trailers(key).await?)
            .map(declaration)
            .collect())
    }

    async fn trailers(&self, key: &str) -> Result<Vec<String>> {
        let format = format!("--format=%(trailers:key={key},valueonly,unfold)");
        let values = git(&["log", &format, &format!("{}..{}", self.fork, self.head)]).await?;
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
    let commit = git(&[
        "rev-parse",
        "--verify",
        "--end-of-options",
        &format!("{name}^{{commit}}"),
    ])
    .await;
    let unknown = |_| {
        Outcome::Invalid.because(format!(
            "`{name}` is no commit of this repository. Fetch it first."
        ))
    };
    Ok(CommitId(commit.map_err(unknown)?))
}

/// No supervisor rules on waivers here, so one that nobody has asked for is a failure.
fn demand_reasons(trial: &mut GateReport, asked: &[ChangedTest]) {
    for waiver in trial
        .waivers
        .iter_mut()
        .filter(|waiver| waiver.reason.is_none())
    {
        waiver.reason = asked
            .iter()
            .find(|it| it.test == waiver.subject)
            .map(|it| it.reason.clone());
    }
    for Waiver {
        subject,
        fact,
        output,
        ..
    } in trial.waivers.extract_if(.., |it| it.reason.is_none())
    {
        let gate = if trial.checks.iter().any(|check| check.id == subject) {
            Gate::Checks
        } else {
            Gate::Proof
        };
        let message = format!(
            "{fact} If that is meant, say why in a commit trailer `Waive: {subject} -- REASON`."
        );
        trial.failures.push(Failure {
            gate,
            message,
            output,
        });
    }
}

/// A person declares with a trailer what an agent puts in its answer.
fn for_a_person(message: &str) -> String {
    message
        .replace("in `changed_tests`", "in a commit trailer `Changed-Test:`")
        .replace("in `untested_because`", "in a commit trailer `Untested:`")
        .replace(
            " Make the change, or answer `blocked` if there is nothing to do.",
            "",
        )
}
