//! Renders the prompts. Each is a Markdown template that `.galley/prompts/` can replace.

use std::collections::BTreeMap;

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior, Value, context};
use serde::Serialize;

use super::role::Role;
use crate::contract::protected_in_short;
use crate::input::Problem;
use crate::report;
use crate::task::{BaseCheck, GateReport, PlanStage, Record, Standing};
use crate::text::{clip, fenced};

/// Pairs each name with the text of that file in `prompts/`.
macro_rules! templates {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../../prompts/", $name)))),*]
    };
}

const TEMPLATES: &[(&str, &str)] = templates![
    "contract.md",
    "replies.md",
    "series.md",
    "planner.md",
    "planner-turn.md",
    "skeleton.md",
    "skeleton-turn.md",
    "executor.md",
    "executor-turn.md",
    "supervisor.md",
    "supervisor-turn.md",
    "supervisor-pull.md",
    "judge.md",
    "judge-turn.md",
    "tuner.md",
    "tuner-turn.md",
    "learner.md",
    "learner-turn.md",
    "answerer.md",
    "answerer-turn.md",
];

/// What an agent is told.
pub struct Prompt {
    /// The role's instructions.
    pub system: String,
    pub contract: String,
    /// What is new in this turn.
    pub news: String,
}

impl Prompt {
    /// The system prompt, which is the same on every turn. It holds the contract, since a program that shortens a long
    /// conversation keeps the system prompt whole and only a summary of the messages.
    pub fn standing_text(&self) -> String {
        let text = format!("{}\n\n{}", self.system.trim(), self.contract.trim());
        text.trim().to_owned()
    }
}

/// What the supervisor is shown of the change.
#[derive(Default, Serialize)]
pub struct Diffs {
    pub files: String,
    pub whole: String,
    /// What changed since the last review, if there was one.
    pub since_review: Option<String>,
    /// The skeleton as it was written, for the first review. The executor may have replaced its outlines.
    pub skeleton: Option<String>,
}

pub struct Prompts(Environment<'static>);

impl Prompts {
    pub fn new(overrides: &BTreeMap<String, String>) -> Result<Self, Problem> {
        let mut templates = Environment::new();
        let syntax = SyntaxConfig::builder()
            .trim_blocks(true)
            .lstrip_blocks(true)
            .build();
        templates.set_syntax(syntax.expect("the delimiters are the default ones"));
        templates.set_undefined_behavior(UndefinedBehavior::SemiStrict);
        templates.add_filter("clip", |text: &str, limit: usize| {
            clip(text, limit).into_owned()
        });
        templates.add_filter("fence", |text: &str, language: Option<&str>| {
            fenced(text, language.unwrap_or(""))
        });
        // An override can add to a prompt without copying it, by including `galley/<name>`.
        templates.set_loader(|name| {
            let name = name.strip_prefix("galley/").unwrap_or(name);
            Ok(Self::built_in(name).map(String::from))
        });
        for (name, source) in overrides {
            if Self::built_in(name).is_none() {
                return Err(no_such_prompt(name));
            }
            templates
                .add_template_owned(name.clone(), source.clone())
                .map_err(problem)?;
        }
        Ok(Self(templates))
    }

    pub fn planner(&self, record: &Record) -> Result<Prompt, Problem> {
        let draft = record.proposal.plan.as_ref();
        let news = context! {
            draft => draft.and_then(|plan| serde_json::to_string(plan).ok()),
            requests => Serde(&record.proposal.requests),
        };
        self.in_the_loop(Role::Planner, record, news)
    }

    pub fn skeleton(&self, record: &Record, faults: &[String]) -> Result<Prompt, Problem> {
        self.in_the_loop(Role::Skeleton, record, context! { faults => Serde(faults) })
    }

    pub fn executor(&self, record: &Record, base_checks: &[BaseCheck]) -> Result<Prompt, Problem> {
        let settled = record.settled();
        let last = record
            .attempts
            .iter()
            .rfind(|attempt| attempt.claim.is_some());
        let own = last.filter(|last| !last.is_contributed());
        let last_claim = own.and_then(|last| last.claim.as_ref());
        let standards = &record.contract.standards;
        // A prompt holds only so many.
        let mut findings = record.ledger(settled).open;
        findings.sort_by_key(|finding| !finding.blocks(&standards.quality));
        let mut failures: Vec<_> = last.into_iter().flat_map(|last| last.failures()).collect();
        // A writer may have opened a path since.
        failures.retain(|failure| {
            let path = failure.protected_path.as_ref();
            path.is_none_or(|path| record.contract.scope().trespass(path).is_some())
        });
        let news = context! {
            attempt => record.counted(settled) + 1,
            budget => record.last_number() - settled + record.counted(settled),
            last_answer => Serde(last_claim.and_then(|claim| serde_json::to_string(claim).ok())),
            pull_template => Serde(standards.pull_template.as_ref().filter(|_| record.contribution.is_none())),
            title_frame => Serde(standards.environment.pr.title_frame()),
            base_checks => Serde(base_checks),
            setup => Serde(&record.contract.standards.environment.setup),
            unfinished => record.attempts.last().is_some_and(|last| last.claim.is_none()),
            amendments => Serde(&record.amendments[last.map_or(0, |last| last.amendments_heard)..]),
            replies => Serde(&record.replies),
            failures => Serde(failures),
            shortfalls => Serde(last.and_then(|last| last.review.as_ref()).map(|review| &review.shortfalls)),
            waivers => Serde(last.and_then(|last| last.gate_report.as_ref()).map_or(&[][..], |gates| &gates.waivers)),
            findings => Serde(findings),
            tests => Serde(&record.ledger(settled).tests),
            left_out => Serde(last.map(|last| report::left_out(&last.left_out))),
        };
        self.in_the_loop(Role::Executor, record, news)
    }

    pub fn supervisor(
        &self,
        record: &Record,
        diffs: &Diffs,
        standing: &Standing,
    ) -> Result<Prompt, Problem> {
        let number = record.attempts.len();
        let last = record.attempts.last();
        let earlier = record
            .attempts
            .iter()
            .rev()
            .find_map(|attempt| attempt.review.as_ref());
        let ledger = record.ledger(number);
        let news = context! {
            attempt => number,
            is_contributed => last.is_some_and(|last| last.is_contributed()),
            replies => Serde(&record.replies),
            claim => Serde(last.map(|last| &last.claim)),
            gates => Serde(last.map(|last| &last.gate_report)),
            leads => Serde(last.and_then(|last| last.gate_report.as_ref()).map(lead_lines)),
            last_verdict => Serde(earlier.map(|review| &review.verdict)),
            findings => Serde(&ledger.open),
            resolved => Serde(&ledger.resolved),
            left_out => Serde(last.map(|last| report::left_out(&last.left_out))),
            diff => Serde(diffs),
            tests => Serde(&ledger.tests),
            failing => Serde(&standing.failing),
            granted => Serde(standing.granted.iter().map(|grant| &grant.subject).collect::<Vec<_>>()),
        };
        self.in_the_loop(Role::Supervisor, record, news)
    }

    /// The prompt of a role that has no contract, such as the judge.
    pub fn outside_the_loop(&self, role: Role, values: &impl Serialize) -> Result<Prompt, Problem> {
        let values = Value::from(Serde(values));
        Ok(Prompt {
            system: self.render(&format!("{}.md", role.name()), &values)?,
            contract: String::new(),
            news: self.render(&format!("{}-turn.md", role.name()), &values)?,
        })
    }

    /// Finds a mistake in a role's instructions before anything has been paid for.
    pub fn rehearse(&self, role: Role, record: &Record) -> Result<(), Problem> {
        self.render(&format!("{}.md", role.name()), &standing_values(record))?;
        Ok(())
    }

    /// The text of Galley's own template of this name.
    pub fn built_in(name: &str) -> Option<&'static str> {
        let (_, source) = TEMPLATES.iter().find(|(known, _)| *known == name)?;
        Some(source)
    }

    /// The names and texts of Galley's own templates, except for those of other roles.
    pub fn built_in_for(role: Role) -> impl Iterator<Item = (&'static str, &'static str)> {
        TEMPLATES
            .iter()
            .copied()
            .filter(move |(name, _)| owner_of(name).is_none_or(|owner| owner == role))
    }

    /// The prompt of a role in the loop. `news` holds the values that only its turn's template gets.
    fn in_the_loop(&self, role: Role, record: &Record, news: Value) -> Result<Prompt, Problem> {
        let standing = standing_values(record);
        let all = context! { ..news, ..standing.clone() };
        Ok(Prompt {
            system: self.render(&format!("{}.md", role.name()), &standing)?,
            contract: self.render("contract.md", &standing)?,
            news: self.render(&format!("{}-turn.md", role.name()), &all)?,
        })
    }

    fn render(&self, name: &str, values: &Value) -> Result<String, Problem> {
        let template = self.0.get_template(name).map_err(problem)?;
        template.render(values.clone()).map_err(problem)
    }
}

/// The role that a template belongs to, unless all share it.
fn owner_of(name: &str) -> Option<Role> {
    Role::ALL
        .into_iter()
        .find(|role| name.starts_with(role.name()))
}

fn lead_lines(gates: &GateReport) -> Vec<String> {
    gates.leads.iter().map(ToString::to_string).collect()
}

/// The values that are the same on every turn.
fn standing_values(record: &Record) -> Value {
    let standards = &record.contract.standards;
    let task = &record.contract.task;
    let attachments = record.attachments.clone().unwrap_or_default();
    // A plain reply to a question is a criterion already.
    let mut comments = task.discussion.comments.clone();
    comments.retain(|comment| task.criteria.iter().all(|known| known.text != *comment));
    context! {
        task => Serde(task),
        issue => Serde(record.origin.key.issue()),
        comments => Serde(comments),
        comments_left_out => task.discussion.by_others + task.discussion.too_old,
        plan => Serde(record.proposal.at(PlanStage::Approved)),
        series => Serde(&record.clearance.membership),
        linked => Serde(attachments.files),
        uploaded => Serde(attachments.texts),
        quality => Serde(&standards.quality),
        protected => Serde(protected_in_short(&standards.quality.protected_paths)),
        commands => Serde(&standards.environment.commands),
        instructions => Serde(&standards.instructions),
        more_instructions => Serde(&standards.more_instructions),
        instructions_tree => Serde(&standards.instructions_tree),
        base => record.origin.base.commit.0.as_str(),
        inherited => record.origin.inherited.is_some(),
        contribution => Serde(&record.contribution),
        budget => record.last_number(),
        skeleton => Serde(record.skeleton_tests()),
    }
}

fn no_such_prompt(name: &str) -> Problem {
    let names: Vec<&str> = TEMPLATES.iter().map(|(name, _)| *name).collect();
    let problem = Problem::new(
        "Galley has no prompt of this name",
        format!("Name it one of {}.", names.join(", ")),
    );
    problem.in_file(&format!(".galley/prompts/{name}"))
}

fn problem(error: minijinja::Error) -> Problem {
    Problem {
        file: format!(".galley/prompts/{}", error.name().unwrap_or_default()),
        line: error.line(),
        cause: error.detail().map_or_else(
            || error.kind().to_string(),
            |detail| format!("{}: {detail}", error.kind()),
        ),
        fix: "Mend the template, or delete it to use Galley's own.".into(),
    }
}
