//! A scripted model for the real `claude` and `codex` programs. It speaks Anthropic's Messages API and OpenAI's
//! Responses API, both streaming, and tells the roles apart by the schema that a request carries.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex};

use http::HeaderMap;
use serde_json::{Value, json};

use super::Story;
use super::agents::{Attempt, Turn, Verdict};
use super::server::{Reply, Request, Server, lock};

/// What every reply reports: input that was not cached, input that was, and output.
pub const TOKENS_A_REPLY: [u64; 3] = [1000, 400, 50];
/// The tool through which Claude Code takes a structured answer.
const ANSWER_TOOL: &str = "StructuredOutput";

/// One reply of the model.
#[derive(Clone)]
pub enum Step {
    Shell(String),
    /// Makes a file of this name with the program's own tool for edits.
    Write(&'static str),
    /// Calls a tool of an MCP server, without arguments.
    Mcp {
        server: &'static str,
        tool: &'static str,
    },
    Say(&'static str),
    Answer(Value),
    /// Every request from here on gets this status and error type.
    Refuse {
        status: u16,
        kind: &'static str,
        message: &'static str,
        headers: &'static [(&'static str, &'static str)],
    },
    /// This one request gets this status, as from a provider that is overloaded.
    Falter(u16),
    /// The stream opens and then fails with this code. For Anthropic, `refusal` is a reason to stop instead.
    FailInStream(&'static str),
    /// The request is never answered.
    Silence,
}

impl<Role> Turn<Role> {
    /// A real model takes time between calls, in which Galley sees what the last one changed.
    pub fn after_a_pause(mut self) -> Self {
        self.script.insert_str(0, "sleep 1\n");
        self
    }

    /// The same turn as a model would play it: one shell call, if it has commands, then the answer.
    pub fn steps(self) -> Vec<Step> {
        let mut steps = Vec::new();
        let script = self.script.trim_end();
        if !script.is_empty() {
            steps.push(Step::Shell(script.to_owned()));
        }
        steps.push(Step::Answer(self.answer));
        steps
    }
}

impl Story {
    /// In the terminal, every role is the program `cli`, with a dummy key for `model`.
    pub fn with_program(self, model: &Model, cli: &str) -> Self {
        self.environment("executor", cli)
            .environment("supervisor", cli)
            .variable("ANTHROPIC_API_KEY", "dummy-anthropic-key-0123456789")
            .variable("OPENAI_API_KEY", "dummy-openai-key-0123456789")
            .variable("ANTHROPIC_BASE_URL", model.url())
            .variable("OPENAI_BASE_URL", &format!("{}/v1", model.url()))
    }
}

/// A request for a reply.
#[derive(Clone)]
pub struct Asked {
    pub path: String,
    pub headers: HeaderMap,
    pub body: Value,
}

impl Asked {
    pub fn cli(&self) -> &'static str {
        if self.path.ends_with("/messages") {
            "claude"
        } else {
            "codex"
        }
    }

    pub fn text(&self) -> String {
        self.body.to_string()
    }

    /// The system prompt, which Codex may put among its input.
    pub fn system(&self) -> String {
        let developers = items(&self.body["input"]).filter(|item| item["role"] == "developer");
        let parts = [&self.body["system"], &self.body["instructions"]]
            .into_iter()
            .chain(developers);
        parts.map(Value::to_string).collect()
    }

    /// What the user said last.
    pub fn last_message(&self) -> String {
        let list = if self.cli() == "claude" {
            "messages"
        } else {
            "input"
        };
        items(&self.body[list])
            .rfind(|message| message["role"] == "user")
            .unwrap()["content"]
            .to_string()
    }

    /// Codex declares tools in the input too.
    fn tools(&self) -> impl Iterator<Item = &Value> {
        let holders = std::iter::once(&self.body).chain(items(&self.body["input"]));
        let declared = holders.flat_map(|holder| items(&holder["tools"]));
        declared.flat_map(|tool| std::iter::once(tool).chain(items(&tool["tools"])))
    }

    fn role(&self) -> &'static str {
        let answer_tool = self.tools().find(|tool| tool["name"] == ANSWER_TOOL);
        let schema = answer_tool.map_or(
            &self.body["text"]["format"]["schema"],
            |tool| &tool["input_schema"],
        );
        let roles = [
            ("disputes", "executor"),
            ("findings", "supervisor"),
            ("goal", "planner"),
            ("passed", "judge"),
            ("prompt", "tuner"),
            ("quality_yaml", "learner"),
        ];
        let role = roles
            .iter()
            .find(|(field, _)| schema["properties"][field].is_object());
        role.expect("the request carries no role's schema").1
    }
}

#[derive(Default)]
struct Part {
    steps: VecDeque<Step>,
    asked: Vec<Asked>,
}

type Parts = BTreeMap<&'static str, Part>;

/// A provider with a script for each role. It fails the story as it is dropped if a role was asked for more steps
/// than it had.
pub struct Model {
    server: Server,
    parts: Arc<Mutex<Parts>>,
}

impl Model {
    /// The executor makes [`Attempt::honest`] and the supervisor accepts, unless they are given other steps.
    pub fn new() -> Self {
        let parts = Arc::<Mutex<Parts>>::default();
        let shared = parts.clone();
        Self {
            server: Server::start(move |request| answer(&shared, request)),
            parts,
        }
        .plays("executor", Attempt::honest().steps())
        .plays("supervisor", Verdict::accept().steps())
    }

    pub fn plays(self, role: &'static str, steps: impl IntoIterator<Item = Step>) -> Self {
        lock(&self.parts).entry(role).or_default().steps = steps.into_iter().collect();
        self
    }

    /// The same script, for another server to answer from.
    pub fn answerer(&self) -> impl Fn(Request) -> Reply + Send + Sync + use<> {
        let parts = self.parts.clone();
        move |request| answer(&parts, request)
    }

    pub fn url(&self) -> &str {
        &self.server.url
    }

    pub fn asked(&self, role: &str) -> Vec<Asked> {
        lock(&self.parts)[role].asked.clone()
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.server.verify();
        }
    }
}

fn answer(parts: &Mutex<Parts>, request: Request) -> Reply {
    if request.headers().contains_key("upgrade") {
        // Codex then gives up on a WebSocket at once.
        return Reply::new(426, &[], "");
    }
    let (head, body) = request.into_parts();
    let path = head.uri.path().to_owned();
    if !path.ends_with("/v1/messages") && !path.ends_with("/v1/responses") {
        // The programs also ask for model lists and the like, and do without.
        return Reply::new(404, &[], "");
    }
    let asked = Asked {
        path,
        headers: head.headers,
        body: serde_json::from_slice(&body).unwrap(),
    };
    let role = asked.role();
    let mut parts = lock(parts);
    let part = parts.entry(role).or_default();
    part.asked.push(asked.clone());
    let events = match part
        .steps
        .pop_front()
        .unwrap_or_else(|| panic!("the {role} has no step left"))
    {
        step @ Step::Refuse {
            status,
            kind,
            message,
            headers,
        } => {
            part.steps.push_front(step);
            let error = json!({"type": kind, "code": kind, "message": message});
            return Reply::json(status, headers, &json!({"type": "error", "error": error}));
        }
        Step::Falter(status) => {
            return Reply::json(status, &[], &json!({"error": {"message": "Not now"}}));
        }
        Step::Silence => return Reply::Silence,
        Step::FailInStream(code) => failing_stream(&asked, code),
        step if asked.cli() == "claude" => messages(&asked, step),
        step => responses(&asked, step),
    };
    Reply::new(
        200,
        &[("content-type", "text/event-stream")],
        events.iter().map(frame).collect::<String>(),
    )
}

fn frame(event: &Value) -> String {
    format!(
        "event: {}\ndata: {event}\n\n",
        event["type"].as_str().unwrap()
    )
}

/// A call in the Messages API: its block, the block's one delta, and the reason to stop.
fn tool_use(name: &str, input: Value) -> (Value, Value, &'static str) {
    let block = json!({"type": "tool_use", "id": new_id("toolu"), "name": name, "input": {}});
    let delta = json!({"type": "input_json_delta", "partial_json": input.to_string()});
    (block, delta, "tool_use")
}

fn messages(asked: &Asked, step: Step) -> Vec<Value> {
    let (block, delta, stop_reason) = match step {
        Step::Write(path) => tool_use("Write", json!({"file_path": path, "content": "new\n"})),
        Step::Shell(command) => tool_use("Bash", json!({"command": command})),
        Step::Mcp { server, tool } => tool_use(&format!("mcp__{server}__{tool}"), json!({})),
        Step::Answer(answer) => tool_use(ANSWER_TOOL, answer),
        Step::Say(text) => (
            json!({"type": "text", "text": ""}),
            json!({"type": "text_delta", "text": text}),
            "end_turn",
        ),
        Step::Refuse { .. } | Step::Falter(_) | Step::FailInStream(_) | Step::Silence => {
            unreachable!("these are no replies")
        }
    };
    let [input, cached, output] = TOKENS_A_REPLY;
    let message = json!({
        "id": new_id("msg"), "type": "message", "role": "assistant", "model": asked.body["model"], "content": [],
        "usage": {"input_tokens": input, "cache_read_input_tokens": cached, "output_tokens": 0},
    });
    vec![
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": {"output_tokens": output}}),
        json!({"type": "message_stop"}),
    ]
}

/// A call in the Responses API. Codex's newer models reach every tool through a script.
fn function_call(asked: &Asked, name: &str, arguments: Value) -> Value {
    if asked.tools().any(|tool| tool["name"] == "exec") {
        let script = format!("text(JSON.stringify(await tools.{name}({arguments})))");
        json!({"type": "custom_tool_call", "call_id": new_id("call"), "name": "exec", "input": script})
    } else {
        json!({"type": "function_call", "call_id": new_id("call"), "name": name, "arguments": arguments.to_string()})
    }
}

fn final_answer(text: &str) -> Value {
    let content = json!([{"type": "output_text", "text": text}]);
    json!({"type": "message", "id": new_id("msg"), "role": "assistant", "phase": "final_answer", "content": content})
}

fn responses(asked: &Asked, step: Step) -> Vec<Value> {
    let item = match step {
        Step::Write(path) => {
            let patch = format!("*** Begin Patch\n*** Add File: {path}\n+new\n*** End Patch");
            function_call(
                asked,
                "exec_command",
                json!({"cmd": format!("apply_patch <<'END'\n{patch}\nEND")}),
            )
        }
        Step::Shell(command) => function_call(asked, "exec_command", json!({"cmd": command})),
        Step::Mcp { server, tool } => {
            function_call(asked, &format!("mcp__{server}__{tool}"), json!({}))
        }
        Step::Answer(answer) => final_answer(&answer.to_string()),
        Step::Say(text) => final_answer(text),
        Step::Refuse { .. } | Step::Falter(_) | Step::FailInStream(_) | Step::Silence => {
            unreachable!("these are no replies")
        }
    };
    let [input, cached, output] = TOKENS_A_REPLY;
    let id = new_id("resp");
    let usage = json!({
        "input_tokens": input + cached, "input_tokens_details": {"cached_tokens": cached},
        "output_tokens": output, "total_tokens": input + cached + output,
    });
    vec![
        json!({"type": "response.created", "response": {"id": id}}),
        json!({"type": "response.output_item.done", "output_index": 0, "item": item}),
        json!({"type": "response.completed", "response": {"id": id, "status": "completed", "usage": usage}}),
    ]
}

fn failing_stream(asked: &Asked, code: &str) -> Vec<Value> {
    let error = json!({"type": code, "code": code, "message": "It failed"});
    if asked.cli() == "codex" {
        let mut events = responses(asked, Step::Say(""));
        events.truncate(1);
        events.push(
            json!({"type": "response.failed", "response": {"status": "failed", "error": error}}),
        );
        return events;
    }
    let mut events = messages(asked, Step::Say("No."));
    if code == "refusal" {
        events[4]["delta"]["stop_reason"] = code.into();
    } else {
        events.truncate(1);
        events.push(json!({"type": "error", "error": error}));
    }
    events
}

fn items(list: &Value) -> impl DoubleEndedIterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn new_id(prefix: &str) -> String {
    format!("{prefix}_{}", uuid::Uuid::new_v4().simple())
}
