//! Claude Code, driven with `claude -p`.

use std::collections::{BTreeMap, HashMap, HashSet};

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use super::protocol::{Backend, Image, Launch, Progress, Start, items, text, words};
use crate::agent::prices::TokenCounts;
use crate::agent::provider::{ANTHROPIC_BASE_URL_VARIABLE, Login, without_window_size};
use crate::agent::provider_error::ProviderError;
use crate::agent::proxy::Endpoint;
use crate::agent::stop::Cause;
use crate::contract::McpServer;
use crate::host::now;
use crate::sandbox::Job;
use crate::trace::{Tool, ToolCall, TraceEvent};

/// The tool through which the model gives its answer.
const ANSWER_TOOL: &str = "StructuredOutput";
/// With no setting sources, nothing in the checkout is run or read as an instruction. Without a snapshot, a resumed
/// session gets the contract as it now stands.
const FIXED_OPTIONS: &str =
    "claude -p --output-format stream-json --verbose --disable-slash-commands
    --setting-sources= --strict-mcp-config --system-prompt-snapshot=off";

#[derive(Default)]
pub struct Claude {
    session: Option<String>,
    /// What the session has cost. Claude Code reports only this running total.
    session_cost_usd: f64,
    turn: TurnState,
}

#[derive(Default)]
struct TurnState {
    /// The calls that wait for their result, by id.
    running: HashMap<String, ToolCall>,
    /// The ids of the model's replies. One reply comes as several events, which each repeat its usage.
    counted_replies: HashSet<String>,
    last_error_code: String,
    quota_resets_at: Option<u64>,
}

impl Backend for Claude {
    fn launch(&mut self, start: &Start) -> Launch {
        self.turn = TurnState::default();
        let mut launch = Launch {
            job: Job {
                argv: self.arguments(start),
                ..Job::default()
            },
            stdin: start.message.to_owned(),
            files: vec![("system.md", start.system.to_owned())],
        };
        set_behaviour(&mut launch.job, start);
        add_mcp_servers(&mut launch, start);
        add_images(&mut launch, start);
        match &start.login {
            Some(login) => use_login(&mut launch.job, login),
            None => use_proxy(&mut launch, start),
        }
        launch
    }

    fn read(&mut self, line: &[u8], progress: &mut Progress) {
        let Ok(event) = serde_json::from_slice::<Value>(line) else {
            return;
        };
        match (text(&event["type"]), text(&event["subtype"])) {
            ("system", "init") => {
                self.session = event["session_id"].as_str().map(String::from);
                progress.model = event["model"]
                    .as_str()
                    .map(|model| without_window_size(model).to_owned());
            }
            // Claude Code would go on retrying a bad key. It may renew a login, so the first retry is left to it.
            ("system", "api_retry") if event["error_status"] == 401 && event["attempt"] != 1 => {
                progress.end = Some(Err(Cause::BadCredential(text(&event["error"]).into())));
            }
            ("rate_limit_event", _) if event["rate_limit_info"]["status"] == "rejected" => {
                self.turn.quota_resets_at = event["rate_limit_info"]["resetsAt"].as_u64();
            }
            ("assistant", _) => self.read_reply(&event, progress),
            ("user", _) => {
                for block in items(&event["message"]["content"]) {
                    self.read_tool_result(block, progress);
                }
            }
            ("result", _) => {
                self.read_totals(&event, progress);
                progress.end = Some(self.answer_in(&event));
            }
            _ => {}
        }
        progress.running_tools = self.turn.running.len();
    }

    fn can_resume(&self) -> bool {
        self.session.is_some()
    }
}

impl Claude {
    fn arguments(&self, start: &Start) -> Vec<String> {
        let mut argv = words(FIXED_OPTIONS);
        argv.push(format!("--system-prompt-file={}", start.path("system.md")));
        argv.push(format!("--json-schema={}", start.schema));
        argv.extend(words(if start.role.runs_code() {
            "--tools=Bash,Read,Edit,Write --dangerously-skip-permissions"
        } else {
            "--tools=Read,Grep,Glob --permission-mode=dontAsk"
        }));
        if let Some(model) = &start.settings.model {
            argv.push(format!("--model={model}"));
        }
        // Claude Code leaves the effort out for a model that takes none.
        if let Some(effort) = start.effort() {
            argv.push(format!("--effort={effort}"));
        }
        if let Some(session) = &self.session {
            argv.push(format!("--resume={session}"));
        }
        // With a login there is no proxy to refuse a request.
        if start.login.is_some() {
            let budget = (self.session_cost_usd + start.money_left).max(0.0001);
            argv.push(format!("--max-budget-usd={budget:.4}"));
        }
        argv
    }

    fn read_reply(&mut self, event: &Value, progress: &mut Progress) {
        let message = &event["message"];
        self.turn.last_error_code = text(&event["error"]).to_owned();
        if self
            .turn
            .counted_replies
            .insert(text(&message["id"]).into())
        {
            progress.tokens = progress
                .tokens
                .combine(TokenCounts::read(&message["usage"]), u64::saturating_add);
        }
        for block in items(&message["content"]) {
            match text(&block["type"]) {
                "text" => progress.events.push(TraceEvent::Message {
                    text: text(&block["text"]).into(),
                }),
                "tool_use" if block["name"] != ANSWER_TOOL => {
                    self.turn
                        .running
                        .insert(text(&block["id"]).into(), started_call(block));
                }
                _ => {}
            }
        }
    }

    fn read_tool_result(&mut self, block: &Value, progress: &mut Progress) {
        let Some(call) = self.turn.running.remove(text(&block["tool_use_id"])) else {
            return;
        };
        let output = match &block["content"] {
            Value::Array(parts) => parts.iter().map(|part| text(&part["text"])).collect(),
            content => text(content).to_owned(),
        };
        progress.events.push(TraceEvent::Call(ToolCall {
            output,
            succeeded: block["is_error"] != true,
            ..call
        }));
    }

    fn read_totals(&mut self, result: &Value, progress: &mut Progress) {
        let totals = TokenCounts::read(&result["usage"]);
        if totals.all_input() >= progress.tokens.all_input() {
            progress.tokens = totals;
        }
        let Some(session_cost_usd) = result["total_cost_usd"].as_f64() else {
            return;
        };
        // For a model that it does not know, Claude Code reports a guess.
        let mut models = result["modelUsage"]
            .as_object()
            .into_iter()
            .flat_map(|models| models.values());
        let is_guess = models.any(|model| model["costBasis"] == "unknown");
        if !is_guess && session_cost_usd >= self.session_cost_usd {
            progress.cost_usd = Some(session_cost_usd - self.session_cost_usd);
        }
        self.session_cost_usd = session_cost_usd;
    }

    fn answer_in(&self, result: &Value) -> Result<Value, Cause> {
        match (text(&result["subtype"]), &result["structured_output"]) {
            // A failure of the API is also reported with the subtype `success`.
            ("success", _) if result["is_error"] == true => {
                Err(self.provider_error_in(result).cause(now()))
            }
            ("success", Value::Null) => Err(Cause::Unreadable(format!(
                "the {ANSWER_TOOL} tool was not called"
            ))),
            ("success", answer) => Ok(answer.clone()),
            ("error_max_structured_output_retries", _) => {
                Err(Cause::Unreadable("it does not fit the schema".into()))
            }
            ("error_max_budget_usd", _) => Err(Cause::LimitReached("max_cost_usd")),
            (subtype, _) => Err(Cause::Crashed(format!("{subtype} {}", result["errors"]))),
        }
    }

    fn provider_error_in(&self, result: &Value) -> ProviderError {
        let codes = [
            &self.turn.last_error_code,
            text(&result["stop_reason"]),
            text(&result["terminal_reason"]),
        ];
        ProviderError {
            status: result["api_error_status"]
                .as_u64()
                .and_then(|status| status.try_into().ok()),
            codes: codes.map(String::from).into(),
            message: text(&result["result"]).into(),
            resume_at: self.turn.quota_resets_at,
        }
    }
}

fn set_behaviour(job: &mut Job, start: &Start) {
    job.set("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", 1);
    // Otherwise `@path` in an issue pastes that file into the prompt.
    job.set("CLAUDE_CODE_DISABLE_ATTACHMENTS", 1);
    job.set("CLAUDE_CODE_DISABLE_AUTO_MEMORY", 1);
    // Galley makes the commits, and a snapshot of `git status` would change the start of each prompt.
    job.set("CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS", 1);
    // Galley waits out whatever lasts longer.
    job.set("CLAUDE_CODE_MAX_RETRIES", 2);
    job.set("CLAUDE_CODE_TMPDIR", start.state().display());
    // Otherwise a command moves to the background after two minutes, and the model ends its turn to wait for it.
    job.set("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", 1);
    job.set("BASH_DEFAULT_TIMEOUT_MS", start.command_limit.as_millis());
    job.set("BASH_MAX_TIMEOUT_MS", start.command_limit.as_millis());
    // A role that writes is resumed after the gates and the review, which outlast the usual five minutes.
    if start.role.writes() {
        job.set("CLAUDE_CODE_PROMPT_CACHE_TTL", "1h");
    }
}

fn use_login(job: &mut Job, login: &Login) {
    // On macOS the login is in the keychain, under a name that depends on whether the variable is set.
    if !login.is_folder_chosen && cfg!(target_os = "macos") {
        job.set("HOME", login.home.display());
    } else {
        job.set("CLAUDE_CONFIG_DIR", login.folder.display());
    }
    job.use_login(login.folder.clone());
    if let Some(gateway) = &login.gateway {
        job.set(ANTHROPIC_BASE_URL_VARIABLE, gateway);
    }
}

fn use_proxy(launch: &mut Launch, start: &Start) {
    launch.job.set("CLAUDE_CONFIG_DIR", start.state().display());
    for endpoint in start.endpoints {
        endpoint.announce(&mut launch.job);
    }
    // Claude Code runs this file before each command. A project's own tests of an SDK would take the variables for a
    // real account, and spend from it.
    let variables: Vec<&str> = start
        .endpoints
        .iter()
        .flat_map(Endpoint::variables)
        // These name no account, and the profile may pass them to the project.
        .filter(|name| !name.starts_with("AWS_"))
        .collect();
    launch
        .files
        .push(("shell.env", format!("unset {}\n", variables.join(" "))));
    launch.job.set("CLAUDE_ENV_FILE", start.path("shell.env"));
}

fn add_mcp_servers(launch: &mut Launch, start: &Start) {
    let servers = &start.settings.mcp_servers;
    let argv = &mut launch.job.argv;
    if servers.is_empty() {
        // This also ignores the checkout's settings, but it would shut out the profile's servers too.
        argv.push("--safe-mode".into());
        return;
    }
    let mut config = BTreeMap::new();
    for (name, server) in servers {
        let entry = match server {
            McpServer::Stdio { command, args, env } => {
                json!({"command": command, "args": args, "env": env})
            }
            McpServer::Http { url } => json!({"type": "http", "url": url}),
        };
        config.insert(name, entry);
        argv.push(format!("--allowedTools=mcp__{name}"));
    }
    argv.push(format!("--mcp-config={}", start.path("mcp.json")));
    launch
        .files
        .push(("mcp.json", json!({"mcpServers": config}).to_string()));
}

fn add_images(launch: &mut Launch, start: &Start) {
    if start.images.is_empty() {
        return;
    }
    let mut content: Vec<Value> = start.images.iter().filter_map(image_block).collect();
    content.push(json!({"type": "text", "text": start.message}));
    let message = json!({"type": "user", "message": {"role": "user", "content": content}});
    launch.job.argv.push("--input-format=stream-json".into());
    launch.stdin = format!("{message}\n");
}

fn image_block(image: &Image) -> Option<Value> {
    let data = BASE64_STANDARD.encode(std::fs::read(&image.path).ok()?);
    let media_type = format!("image/{}", image.format);
    Some(
        json!({"type": "image", "source": {"type": "base64", "media_type": media_type, "data": data}}),
    )
}

/// A call as it is before its result.
fn started_call(block: &Value) -> ToolCall {
    let name = text(&block["name"]);
    let input = &block["input"];
    let (tool, input) = match name {
        "Bash" => (Tool::Shell, text(&input["command"]).into()),
        "Read" => (Tool::Read, text(&input["file_path"]).into()),
        "Edit" | "Write" => (Tool::Edit, text(&input["file_path"]).into()),
        "Grep" | "Glob" => (Tool::Search, text(&input["pattern"]).into()),
        _ => (Tool::Other, format!("{name} {input}")),
    };
    ToolCall {
        tool,
        name: Some(name.into()),
        input,
        output: String::new(),
        succeeded: false,
        changed: Vec::new(),
    }
}
