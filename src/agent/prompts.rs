//! Renders the prompts. Each is a Markdown template that `.galley/prompts/` can replace.

use std::collections::BTreeMap;

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior, Value, context};
use serde::Serialize;

use super::role::Role;
use crate::input::Problem;
use crate::task::GateReport;
use crate::task::Record;
use crate::text::{clip, fenced};

const TEMPLATES: [(&str, &str); 16] = [
    ("contract.md", include_str!("../../prompts/contract.md")),
    ("replies.md", include_str!("../../prompts/replies.md")),
    ("planner.md", include_str!("../../prompts/planner.md")),
    (
        "planner-turn.md",
        include_str!("../../prompts/planner-turn.md"),
    ),
    ("skeleton.md", include_str!("../../prompts/skeleton.md")),
    (
        "skeleton-turn.md",
        include_str!("../../prompts/skeleton-turn.md"),
    ),
    ("executor.md", include_str!("../../prompts/executor.md")),
    (
        "executor-turn.md",
        include_str!("../../prompts/executor-turn.md"),
    ),
    ("supervisor.md", include_str!("../../prompts/supervisor.md")),
    (
        "supervisor-turn.md",
        include_str!("../../prompts/supervisor-turn.md"),
    ),
    ("judge.md", include_str!("../../prompts/judge.md")),
    ("judge-turn.md", include_str!("../../prompts/judge-turn.md")),
    ("tuner.md", include_str!("../../prompts/tuner.md")),
    ("tuner-turn.md", include_str!("../../prompts/tuner-turn.md")),
    ("learner.md", include_str!("../../prompts/learner.md")),
    (
        "learner-turn.md",
        include_str!("../../prompts/learner-turn.md"),
    ),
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
    /// `None` in a first review.
    pub since_review: Option<String>,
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
            Ok(TEMPLATES
                .iter()
                .find(|(known, _)| *known == name)
                .map(|(_, source)| source.to_string()))
        });
        for (name, source) in overrides {
            if !TEMPLATES.iter().any(|(known, _)| known == name) {
                return Err(Problem {
                    file: format!(".galley/prompts/{name}"),
                    line: None,
                    cause: "Galley has no prompt of this name".into(),
                    fix: format!(
                        "Name it one of {}.",
                        TEMPLATES.map(|(name, _)| name).join(", ")
                    ),
                });
            }
            templates
                .add_template_owned(name.clone(), source.clone())
                .map_err(problem)?;
        }
        Ok(Self(templates))
    }

    pub fn planner(&self, record: &Record) -> Result<Prompt, Problem> {
        self.render(Role::Planner, record, context! {})
    }

    pub fn skeleton(&self, record: &Record, faults: &[String]) -> Result<Prompt, Problem> {
        self.render(Role::Skeleton, record, context! { faults => Serde(faults) })
    }

    pub fn executor(&self, record: &Record) -> Result<Prompt, Problem> {
        let (done, last) = (
            record.settled(),
            record
                .attempts
                .iter()
                .rfind(|attempt| attempt.claim.is_some()),
        );
        let news = context! {
            attempt => done + 1,
            unfinished => record.attempts.last().is_some_and(|last| last.claim.is_none()),
            amendments => Serde(&record.amendments[last.map_or(0, |last| last.heard)..]),
            replies => Serde(&record.replies),
            failures => Serde(last.into_iter().flat_map(|last| last.failures()).collect::<Vec<_>>()),
            shortfalls => Serde(last.and_then(|last| last.review.as_ref()).map(|review| &review.shortfalls)),
            waivers => Serde(last.and_then(|last| last.trial.as_ref()).map_or(&[][..], |trial| &trial.waivers)),
            findings => Serde(&record.ledger(done).open),
        };
        self.render(Role::Executor, record, news)
    }

    pub fn supervisor(&self, record: &Record, diffs: &Diffs) -> Result<Prompt, Problem> {
        let (done, last) = (record.attempts.len(), record.attempts.last());
        let earlier = record
            .attempts
            .iter()
            .rev()
            .find_map(|attempt| attempt.review.as_ref());
        let ledger = record.ledger(done);
        let news = context! {
            attempt => done,
            replies => Serde(&record.replies),
            claim => Serde(last.map(|last| &last.claim)),
            gates => Serde(last.map(|last| &last.trial)),
            leads => Serde(last.and_then(|last| last.trial.as_ref()).map(lead_lines)),
            last_verdict => Serde(earlier.map(|review| &review.verdict)),
            findings => Serde(&ledger.open),
            resolved => Serde(&ledger.resolved),
            diff => Serde(diffs),
        };
        self.render(Role::Supervisor, record, news)
    }

    /// For the roles outside the loop, which have no contract.
    pub fn aside(&self, role: Role, values: &impl Serialize) -> Result<Prompt, Problem> {
        let render = |name: String| {
            self.0
                .get_template(&name)?
                .render(Value::from(Serde(values)))
        };
        Ok(Prompt {
            system: render(format!("{}.md", role.name())).map_err(problem)?,
            contract: String::new(),
            news: render(format!("{}-turn.md", role.name())).map_err(problem)?,
        })
    }

    /// Finds a mistake in a role's instructions before anything has been paid for.
    pub fn rehearse(&self, role: Role, record: &Record) -> Result<(), Problem> {
        let template = self.0.get_template(&format!("{}.md", role.name()));
        template
            .and_then(|it| it.render(fixed(record)))
            .map(drop)
            .map_err(problem)
    }

    /// The names and texts of the templates that are not another role's.
    pub fn built_in_for(role: Role) -> impl Iterator<Item = (&'static str, &'static str)> {
        let is_others = move |name: &str| {
            Role::ALL
                .iter()
                .any(|it| *it != role && name.starts_with(it.name()))
        };
        TEMPLATES
            .into_iter()
            .filter(move |(name, _)| !is_others(name))
    }

    fn render(&self, role: Role, record: &Record, news: Value) -> Result<Prompt, Problem> {
        let fixed = fixed(record);
        let render = |name: &str, values: &Value| self.0.get_template(name)?.render(values.clone());
        let turn = context! { ..news, ..fixed.clone() };
        Ok(Prompt {
            system: render(&format!("{}.md", role.name()), &fixed).map_err(problem)?,
            contract: render("contract.md", &fixed).map_err(problem)?,
            news: render(&format!("{}-turn.md", role.name()), &turn).map_err(problem)?,
        })
    }
}

fn lead_lines(trial: &GateReport) -> Vec<String> {
    trial.leads.iter().map(ToString::to_string).collect()
}

/// The values that are the same on every turn.
fn fixed(record: &Record) -> Value {
    let (contract, standards) = (&record.contract, &record.contract.standards);
    context! {
        task => Serde(&contract.task),
        linked => Serde(record.attachments.as_ref().map(|it| &it.files).filter(|files| !files.is_empty())),
        quality => Serde(&standards.quality),
        commands => Serde(&standards.environment.commands),
        instructions => Serde(&standards.instructions),
        base => record.origin.base.commit.0.as_str(),
        inherited => record.origin.inherited.is_some(),
        budget => record.last_number(),
        skeleton => Serde(record.skeleton_tests()),
    }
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
