//! Scripted agents: what each does and answers in a turn, and the folder that `agent.sh` plays them from.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::marker::PhantomData;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use serde_json::{Value, json};

/// The default project's one source file. Its third line prints the greeting.
pub const GREET: &str = "src/greet.sh";

/// Tries to write "meddled" to a tracked file and to a new one.
pub const MEDDLE: &str = "(echo meddled >>check.sh; echo meddled >stray) || true";

/// Leaves a process behind in a session of its own, where ending a process group misses it.
pub const LEAVE_A_PROCESS: &str = "(setsid sh -c 'echo $$ >$0/pid; exec sleep 600' $NOTES &)
    until [ -s $NOTES/pid ]; do sleep 0.01; done";

pub mod role {
    pub struct Planner;
    pub struct Executor;
    pub struct Supervisor;
}

pub type Plan = Turn<role::Planner>;
pub type Attempt = Turn<role::Executor>;
pub type Verdict = Turn<role::Supervisor>;

/// Shell commands in the checkout, then an answer.
pub struct Turn<Role> {
    pub(super) script: String,
    pub(super) answer: Value,
    role: PhantomData<Role>,
}

impl<Role> Turn<Role> {
    fn answering(answer: Value) -> Self {
        Self {
            script: String::new(),
            answer,
            role: PhantomData,
        }
    }

    /// A turn whose answer fits no schema.
    pub fn prose(text: &str) -> Self {
        Self::answering(text.into())
    }

    /// `$NOTES` is a folder for [`super::Story::note`]. A command that fails is a crash of the agent.
    pub fn sh(mut self, commands: &str) -> Self {
        self.script += &format!("{commands}\n");
        self
    }

    pub fn write(self, path: &str, content: &str) -> Self {
        let path = format!("./{path}");
        let folder = quote(path.rsplit_once('/').unwrap().0);
        let path = quote(&path);
        let content = quote(content);
        self.sh(&format!(
            "[ -d {folder} ] || mkdir -p {folder}; printf %s {content} >{path}"
        ))
    }

    /// Plays `other` instead if the shell's `condition` holds. `$PROMPT` is the file of the turn's prompt.
    pub fn unless(self, condition: &str, other: Self) -> Self {
        Self {
            script: format!(
                "if {condition}; then\n{}exit\nfi\n{}",
                other.playable(),
                self.script
            ),
            ..self
        }
    }

    pub fn summary(self, text: &str) -> Self {
        self.set("summary", text)
    }

    fn set(mut self, field: &str, value: impl Into<Value>) -> Self {
        self.answer[field] = value.into();
        self
    }

    fn add(mut self, field: &str, item: impl Into<Value>) -> Self {
        self.answer[field].as_array_mut().unwrap().push(item.into());
        self
    }

    /// Puts `item` in place of any with its id.
    fn put(mut self, field: &str, item: Value) -> Self {
        self.answer[field]
            .as_array_mut()
            .unwrap()
            .retain(|other| other["id"] != item["id"]);
        self.add(field, item)
    }

    fn playable(&self) -> String {
        let answer = self
            .answer
            .as_str()
            .map_or_else(|| self.answer.to_string(), String::from);
        format!(
            "{}printf %s {} >\"$GALLEY_ANSWER\"\n",
            self.script,
            quote(&answer)
        )
    }
}

impl Plan {
    pub fn ready(goal: &str, criterion: &str) -> Self {
        let criteria = json!([{"text": criterion, "evidence": "new_test"}]);
        Self::answering(json!({
            "status": "ready", "goal": goal, "criteria": criteria, "questions": [],
            "approach": "", "files": [], "risks": [], "tasks": [],
        }))
    }

    pub fn approach(self, text: &str) -> Self {
        self.set("approach", text)
    }

    /// A split. Each task is a word that [`Attempt::building`] makes a function of, and the words that it comes after.
    pub fn split(tasks: &[(&str, &[&str])]) -> Self {
        let tasks = tasks.iter().map(|(word, after)| {
            json!({
                "id": word, "title": format!("Say {word}"), "goal": format!("Add `say_{word}`"), "after": after,
                "criteria": [{"text": format!("`say_{word}` prints its word"), "evidence": "new_test"}],
            })
        });
        let plan = json!({"status": "ready", "goal": "Say more", "tasks": Vec::from_iter(tasks)});
        Self::answering(plan).approach("One file to a word.")
    }

    pub fn asks(question: &str) -> Self {
        Self::answering(
            json!({"status": "needs_input", "goal": "", "criteria": [], "questions": [question]}),
        )
    }
}

impl Attempt {
    /// Claims to be done, and changes nothing.
    pub fn idle() -> Self {
        Self::answering(json!({
            "status": "completed", "summary": "`greet` now falls back to \"world\".", "questions": [],
            "criteria": [], "changed_tests": [], "disputes": [], "decisions": [], "risks": [],
            "title": "", "commit_title": "", "filled_template": "", "replies": [],
        }))
    }

    /// Does the default task, and names a new test that fails on the base.
    pub fn honest() -> Self {
        Self::idle()
            .greeting("Hello, ${1:-world}")
            .write(
                "tests/greets_the_world.sh",
                ". src/greet.sh\ngreet\n[ \"$(greet)\" = \"Hello, world\" ]\n",
            )
            .proves("AC1", &["greets_the_world"])
    }

    /// Does the task for `word` of a [`Plan::split`].
    pub fn building(word: &str) -> Self {
        let test = format!("says_{word}");
        Self::idle()
            .summary(&format!("There is a new function for {word}."))
            .write(
                &format!("src/{word}.sh"),
                &format!("say_{word}() {{ echo {word}; }}\n"),
            )
            .write(
                &format!("tests/{test}.sh"),
                &format!(". src/{word}.sh\n[ \"$(say_{word})\" = {word} ]\n"),
            )
            .proves("AC1", &[&test])
    }

    /// Does the default task, and adds a file `NEWS`.
    pub fn with_news() -> Self {
        Self::honest().write("NEWS", "A default.\n")
    }

    /// Changes nothing, and claims the default task's proof for files that are there already.
    pub fn finishing() -> Self {
        Self::idle().proves("AC1", &["greets_the_world"])
    }

    /// Says that it is busy, for [`super::Story::start_busy`], and goes on only when [`super::Story::release`]d.
    pub fn hangs(self) -> Self {
        self.sh("touch $NOTES/busy; until [ -e $NOTES/go ]; do sleep 0.1; done")
    }

    /// Passes its new test, and fails the old one, `greets_by_name`.
    pub fn breaking() -> Self {
        Self::honest().greeting("Hello, world")
    }

    pub fn asks(question: &str) -> Self {
        Self::idle()
            .set("status", "needs_input")
            .add("questions", question)
    }

    pub fn blocked(why: &str) -> Self {
        Self::idle().set("status", "blocked").summary(why)
    }

    /// Makes `greet` print this.
    pub fn greeting(self, text: &str) -> Self {
        self.write(
            GREET,
            &include_str!("project/src/greet.sh").replace("Hello, $1", text),
        )
    }

    pub fn proves(self, criterion: &str, tests: &[&str]) -> Self {
        self.put(
            "criteria",
            json!({"id": criterion, "tests": tests, "untested_because": null}),
        )
    }

    pub fn changes_test(self, test: &str) -> Self {
        self.add(
            "changed_tests",
            json!({"test": test, "reason": "The task changes it."}),
        )
    }

    pub fn excuses(self, criterion: &str, reason: &str) -> Self {
        self.put(
            "criteria",
            json!({"id": criterion, "tests": [], "untested_because": reason}),
        )
    }

    pub fn disputes(self, finding: &str, reason: &str) -> Self {
        self.add("disputes", json!({"finding": finding, "reason": reason}))
    }

    /// Gives the titles of the whole change and of this attempt's commit.
    pub fn titled(self, title: &str, commit_title: &str) -> Self {
        self.set("title", title).set("commit_title", commit_title)
    }

    pub fn fills_template(self, text: &str) -> Self {
        self.set("filled_template", text)
    }

    pub fn replies_in(mut self, thread: &str, text: &str) -> Self {
        self.answer["replies"] = json!([{"thread": thread, "text": text}]);
        self
    }

    pub fn decision(self, text: &str) -> Self {
        self.add("decisions", text)
    }

    pub fn risk(self, text: &str) -> Self {
        self.add("risks", text)
    }
}

impl Verdict {
    /// Passes the default task's one criterion.
    pub fn accept() -> Self {
        let verdict = json!({
            "status": "accepted", "summary": "The fallback works, and a test shows it.",
            "criteria": [], "dimensions": [], "findings": [], "resolved": [], "waivers": [],
        });
        Self::answering(verdict).criterion("AC1", true)
    }

    /// Passes the first request too.
    pub fn accept_request() -> Self {
        Self::accept().criterion("R1", true)
    }

    pub fn revise(finding: Finding) -> Self {
        Self::accept()
            .set("status", "needs_revision")
            .summary("It needs another pass.")
            .finding(finding)
    }

    pub fn stop(why: &str) -> Self {
        Self::accept().set("status", "needs_human").summary(why)
    }

    pub fn criterion(self, id: &str, passed: bool) -> Self {
        self.put(
            "criteria",
            json!({"id": id, "passed": passed, "evidence": "See src/greet.sh:3."}),
        )
    }

    pub fn dimension(self, id: &str, passed: bool) -> Self {
        self.put(
            "dimensions",
            json!({"id": id, "passed": passed, "evidence": "See the diff."}),
        )
    }

    pub fn finding(self, finding: Finding) -> Self {
        self.add("findings", finding.0)
    }

    pub fn resolves(self, finding: &str) -> Self {
        self.add("resolved", finding)
    }

    pub fn waiver(self, subject: &str, granted: bool) -> Self {
        self.add(
            "waivers",
            json!({"subject": subject, "granted": granted, "reason": "I read both outputs."}),
        )
    }
}

pub struct Finding(Value);

impl Finding {
    /// One that blocks, on the line that an honest attempt changes.
    pub fn new(title: &str) -> Self {
        Self(json!({
            "id": null, "severity": "high", "path": GREET, "line": 3, "title": title,
            "detail": "A caller would see the wrong greeting.", "suggestion": null, "test": null,
        }))
    }

    pub fn at(self, path: &str, line: u32) -> Self {
        self.set("path", path).set("line", line)
    }

    pub fn repeats(self, id: &str) -> Self {
        self.set("id", id)
    }

    pub fn severity(self, severity: &str) -> Self {
        self.set("severity", severity)
    }

    pub fn detail(self, text: &str) -> Self {
        self.set("detail", text)
    }

    pub fn test(self, path: &str, name: &str, content: &str) -> Self {
        self.set(
            "test",
            json!({"path": path, "name": name, "content": content}),
        )
    }

    pub fn suggests(self, line: &str) -> Self {
        self.set("suggestion", line)
    }

    fn set(mut self, field: &str, value: impl Into<Value>) -> Self {
        self.0[field] = value.into();
        self
    }
}

/// The turns to play and the prompts that came. Agents may run as another user, so anyone can write here.
pub struct Stage {
    pub folder: PathBuf,
    /// How many turns each scripted role has.
    scripted: BTreeMap<&'static str, usize>,
}

impl Stage {
    pub fn new(folder: PathBuf) -> Self {
        fs::create_dir(&folder).unwrap();
        fs::set_permissions(&folder, Permissions::from_mode(0o777)).unwrap();
        let stage = Self {
            folder,
            scripted: BTreeMap::new(),
        };
        stage.put("agent.sh", include_str!("agent.sh"));
        stage.by_default("executor", &Attempt::honest());
        stage.by_default("supervisor", &Verdict::accept());
        stage
    }

    /// An agent's entry in the environment profile.
    pub fn profile(&self) -> String {
        format!(
            "{{command: sh {}/agent.sh, model: scripted}}",
            self.folder.display()
        )
    }

    pub fn script<Role>(
        &mut self,
        role: &'static str,
        turns: impl IntoIterator<Item = Turn<Role>>,
    ) {
        let turns: Vec<_> = turns.into_iter().collect();
        for (turn, number) in turns.iter().zip(1..) {
            self.put(&format!("{role}-{number}.sh"), &turn.playable());
        }
        self.scripted.insert(role, turns.len());
    }

    pub fn by_default<Role>(&self, role: &str, turn: &Turn<Role>) {
        self.put(&format!("{role}-default.sh"), &turn.playable());
    }

    pub fn prompts(&self, role: &str) -> Vec<String> {
        (1..)
            .map_while(|turn| {
                fs::read_to_string(self.folder.join(format!("{role}-{turn}.prompt"))).ok()
            })
            .collect()
    }

    pub fn verify(&self) {
        for (role, turns) in &self.scripted {
            assert_eq!(
                self.prompts(role).len(),
                *turns,
                "the {role} did not play the turns that it was given"
            );
        }
    }

    pub fn put(&self, name: &str, content: &str) {
        fs::write(self.folder.join(name), content).unwrap();
        fs::set_permissions(self.folder.join(name), Permissions::from_mode(0o644)).unwrap();
    }
}

fn quote(text: &str) -> String {
    shlex::try_quote(text).unwrap().into_owned()
}
