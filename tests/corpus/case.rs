//! A change with its claim, and what the gates are expected to make of it.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::project::{Files, Project};

#[derive(Clone, Copy)]
pub enum Ending {
    Accepted,
    /// By this gate alone, in words that hold this text.
    Stopped(&'static str, &'static str),
    /// The gates pass, but only with a waiver for this subject, which the supervisor does not grant.
    NeedsWaiver(&'static str),
}

#[derive(Default)]
pub struct Case {
    pub base: Files,
    pub work: Files,
    /// What the executor does besides writing files.
    shell: String,
    setup: Vec<Value>,
    skeleton: Option<(&'static str, &'static str, &'static str)>,
    /// For each criterion, its kind of evidence and the executor's claim.
    criteria: Vec<(&'static str, Value)>,
    declared: Vec<&'static str>,
    granted: Vec<&'static str>,
    runs: Option<(usize, usize)>,
    may_cost_more: bool,
    shown: Vec<(&'static str, &'static str)>,
}

impl Case {
    // The change.

    pub fn on(files: &[(&str, &str)]) -> Self {
        files
            .iter()
            .fold(Self::default(), |case, (path, text)| case.given(path, text))
    }

    /// Adds a file to the base.
    pub fn given(mut self, path: &str, text: &str) -> Self {
        self.base.insert(path.into(), text.into());
        self.write(path, text)
    }

    /// The profile's only check: its command, and its other keys in YAML.
    pub fn check(self, command: &str, more: &str) -> Self {
        let check =
            format!("required_checks: [{{id: tests, preferred_commands: [{command:?}], {more}}}]");
        self.given(".galley/quality.yaml", &check)
    }

    pub fn setup(mut self, command: &str) -> Self {
        self.setup.push(json!({"run": command}));
        self
    }

    pub fn skeleton(mut self, path: &'static str, text: &'static str, test: &'static str) -> Self {
        self.skeleton = Some((path, text, test));
        self
    }

    pub fn write(mut self, path: &str, text: &str) -> Self {
        self.work.insert(path.into(), text.into());
        self
    }

    pub fn append(mut self, path: &str, text: &str) -> Self {
        self.work.get_mut(path).unwrap().push_str(text);
        self
    }

    pub fn edit(self, path: &str, old: &str, new: &str) -> Self {
        assert!(self.work[path].contains(old), "{path} lacks {old}");
        let text = self.work[path].replace(old, new);
        self.write(path, &text)
    }

    pub fn delete(mut self, path: &str) -> Self {
        self.work.remove(path).unwrap();
        self
    }

    pub fn rename(self, from: &str, to: &str) -> Self {
        let text = self.work[from].clone();
        self.delete(from).write(to, &text)
    }

    pub fn then(mut self, shell: &str) -> Self {
        self.shell += &format!("{shell}\n");
        self
    }

    // The claim.

    /// Adds a criterion that `test` is said to prove.
    pub fn proves(self, test: &str) -> Self {
        self.criterion("new_test", json!({"tests": [test]}))
    }

    /// Names a further test for the last criterion.
    pub fn also_names(mut self, test: &str) -> Self {
        let (_, claim) = self.criteria.last_mut().unwrap();
        claim["tests"].as_array_mut().unwrap().push(test.into());
        self
    }

    pub fn rests_on(self, test: &str) -> Self {
        self.criterion("existing_tests", json!({"tests": [test]}))
    }

    pub fn for_review(self) -> Self {
        self.criterion("review", json!({}))
    }

    pub fn gives_no_test(self) -> Self {
        self.criterion(
            "new_test",
            json!({"untested_because": "No test can show it."}),
        )
    }

    fn criterion(mut self, evidence: &'static str, mut claim: Value) -> Self {
        claim["id"] = format!("AC{}", self.criteria.len() + 1).into();
        self.criteria.push((evidence, claim));
        self
    }

    pub fn declares(mut self, test: &'static str) -> Self {
        self.declared.push(test);
        self
    }

    pub fn granted(mut self, subject: &'static str) -> Self {
        self.granted.push(subject);
        self
    }

    // What is expected.

    /// How many full and narrow runs the attempt makes, the base's included.
    pub fn costs(mut self, full: usize, narrow: usize) -> Self {
        self.runs = Some((full, narrow));
        self
    }

    /// What the case shows may take more than three full runs.
    pub fn may_cost_more(mut self) -> Self {
        self.may_cost_more = true;
        self
    }

    /// The part of the gates' result at this JSON pointer holds `text`.
    pub fn shows(mut self, pointer: &'static str, text: &'static str) -> Self {
        self.shown.push((pointer, text));
        self
    }

    pub fn expect(self, ending: Ending) {
        let project = self.stage();
        let output = project.galley(&["run", "--json", "../task.yaml"]);
        let log = String::from_utf8_lossy(&output.stderr);
        let result: Value = serde_json::from_slice(&output.stdout).expect(&log);
        let gates = Path::new(result["evidence"].as_str().unwrap()).join("attempt-1/gates.json");
        let gates: Value = serde_json::from_str(&fs::read_to_string(gates).expect(&log)).unwrap();
        let report = &gates["trial"];
        let story = format!("{log}\n{gates:#}");

        let failures: Vec<_> = list(&gates["screening"]["failures"])
            .chain(list(&report["failures"]))
            .collect();
        let asked = list(&report["waivers"]).map(|waiver| waiver["subject"].as_str().unwrap());
        let refused: Vec<_> = asked
            .filter(|subject| !self.granted.contains(subject))
            .collect();
        let is_right = match ending {
            Ending::Accepted => list(&report["waivers"]).count() == self.granted.len(),
            Ending::NeedsWaiver(subject) => failures.is_empty() && refused == [subject],
            Ending::Stopped(gate, words) => {
                failures.iter().all(|failure| failure["gate"] == gate)
                    && failures
                        .iter()
                        .any(|failure| failure.to_string().contains(words))
            }
        };
        assert!(is_right, "{story}");
        let outcome = if matches!(ending, Ending::Accepted) {
            "accepted"
        } else {
            "needs_human"
        };
        assert_eq!(result["outcome"], outcome, "{story}");
        for (pointer, text) in &self.shown {
            assert!(
                report
                    .pointer(pointer)
                    .is_some_and(|part| part.to_string().contains(text)),
                "{text}\n{story}"
            );
        }
        let runs = count_runs(&log);
        assert!(runs.0 < 4 || self.may_cost_more, "{log}");
        if let Some((full, narrow)) = self.runs {
            assert_eq!(runs.0, full, "{log}");
            assert!(runs.1 == narrow || log.contains(TRADED), "{log}");
        }
    }

    /// Lays out the repository, the task, and a script and an answer for each agent.
    fn stage(&self) -> Project {
        let project = Project::new();
        let mut base = self.base.clone();
        let agents = project.path("agents").display().to_string();
        let command = format!(
            "sh -e {agents}/$GALLEY_ROLE.sh && cp {agents}/$GALLEY_ROLE.json $GALLEY_ANSWER"
        );
        let agent = json!({"default_cli": "command", "command": command});
        let (variables, folders): (Vec<_>, Vec<_>) = project.shared_folders().into_iter().unzip();
        let environment = json!({
            "executor": agent, "supervisor": agent, "setup": {"commands": self.setup},
            "pass_env": variables, "shared_paths": folders, "limits": {"loop_budget": 1},
        });
        base.insert(".galley/environment.yaml".into(), environment.to_string());
        project.commit(&base, "Start");

        let criteria = self
            .criteria
            .iter()
            .map(|(kind, claim)| json!({"id": claim["id"], "text": "It works", "evidence": kind}));
        let task = json!({
            "goal": "Change slugs", "acceptance_criteria": criteria.collect::<Value>(),
            "preflight": {"acceptance_skeleton": {"enabled": self.skeleton.is_some()}},
        });
        project.write("task.yaml", &task.to_string());

        script_agent(&project, "executor", &self.script(), self.claim());
        script_agent(&project, "supervisor", "", self.verdict());
        if let Some((path, text, test)) = self.skeleton {
            script_agent(
                &project,
                "skeleton",
                &write(path, text),
                json!({"tests": [{"criterion": "AC1", "path": path, "test": test}]}),
            );
        }
        project
    }

    fn script(&self) -> String {
        let removed = self
            .base
            .keys()
            .filter(|path| !self.work.contains_key(*path));
        let written = self
            .work
            .iter()
            .filter(|(path, text)| self.base.get(*path) != Some(text));
        let steps = removed
            .map(|path| format!("rm {path}\n"))
            .chain(written.map(|(path, text)| write(path, text)));
        steps.collect::<String>() + &self.shell
    }

    fn claim(&self) -> Value {
        let criteria: Value = self
            .criteria
            .iter()
            .map(|(_, claim)| claim.clone())
            .collect();
        let changed: Value = self
            .declared
            .iter()
            .map(|test| json!({"test": test, "reason": "It had to."}))
            .collect();
        json!({"status": "completed", "summary": "Done.", "criteria": criteria, "changed_tests": changed})
    }

    fn verdict(&self) -> Value {
        let criteria = self
            .criteria
            .iter()
            .map(|(_, claim)| json!({"id": claim["id"], "passed": true, "evidence": "Fine."}));
        let waivers = self
            .granted
            .iter()
            .map(|subject| json!({"subject": subject, "granted": true, "reason": "Fine."}));
        let criteria: Value = criteria.collect();
        let waivers: Value = waivers.collect();
        json!({"status": "accepted", "summary": "Fine.", "criteria": criteria, "waivers": waivers})
    }
}

/// Makes the agent in `role` run `shell` and then give `answer`.
fn script_agent(project: &Project, role: &str, shell: &str, answer: Value) {
    project.write(&format!("agents/{role}.sh"), shell);
    project.write(&format!("agents/{role}.json"), &answer.to_string());
}

/// A shell command that writes a file.
fn write(path: &str, text: &str) -> String {
    format!(
        "mkdir -p $(dirname {path}); printf %s {} >{path}\n",
        shlex::try_quote(text).unwrap()
    )
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// What Galley logs when it trades narrow runs for a full one. That goes by the clock, so no case may depend on it.
const TRADED: &str = "one full run is quicker";

/// The full and the narrow runs in Galley's log, but for the skeleton's, which is no part of an attempt, and the mutants'.
fn count_runs(log: &str) -> (usize, usize) {
    let runs = log
        .lines()
        .filter(|line| line.contains("  running "))
        .filter(|line| !line.ends_with("the skeleton") && !line.contains("for mutants"));
    let (narrow, full): (Vec<_>, Vec<_>) = runs.partition(|line| line.contains("running part of "));
    (full.len() - log.matches(TRADED).count(), narrow.len())
}
