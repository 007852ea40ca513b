//! Codex, driven with `codex exec`.

use std::collections::HashSet;

use serde_json::Value;
use toml::toml;

use super::protocol::{Backend, Launch, Progress, Start, items, parse_answer, text, words};
use crate::agent::prices::{TokenCounts, is_reasoning_model, token_count};
use crate::agent::provider::Login;
use crate::agent::provider_error::ProviderError;
use crate::agent::stop::Cause;
use crate::contract::McpServer;
use crate::host::now;
use crate::sandbox::Job;
use crate::trace::{Tool, ToolCall, TraceEvent};

/// The pinned version's default. Codex's events name no model, so this prices a login's tokens.
const DEFAULT_MODEL: &str = "gpt-6.3-astra";
const TOKEN_VARIABLE: &str = "GALLEY_MODEL_TOKEN";
/// With these, nothing in the checkout is run or read as an instruction, and nothing but the model is called. A login
/// shell would reset `PATH`, and a request for the user's input would reach nobody.
const FIXED_OPTIONS: &str = r#"codex exec --json --skip-git-repo-check --ignore-user-config --ignore-rules
    -c project_doc_max_bytes=0 -c skills.include_instructions=false -c agents.enabled=false
    -c web_search="disabled" -c analytics.enabled=false -c check_for_update_on_startup=false
    -c allow_login_shell=false -c tools.experimental_request_user_input.enabled=false
    --disable hooks --disable plugins --disable apps --disable goals --disable sleep_tool
    --disable unbounded_connection_retries"#;

#[derive(Default)]
pub struct Codex {
    session: Option<String>,
    /// What the session has used. Codex reports only this running total.
    session_tokens: TokenCounts,
    turn: TurnState,
}

#[derive(Default)]
struct TurnState {
    model: String,
    /// The ids of the calls that have not ended.
    running: HashSet<String>,
    last_message: String,
}

impl Backend for Codex {
    fn launch(&mut self, start: &Start) -> Launch {
        let model = start.settings.model.as_deref();
        self.turn = TurnState {
            model: model.unwrap_or(DEFAULT_MODEL).to_owned(),
            ..TurnState::default()
        };
        let mut job = Job {
            argv: words(FIXED_OPTIONS),
            ..Job::default()
        };
        configure(&mut job, "model_instructions_file", start.path("system.md"));
        // Codex sends an effort to any model, and one that does not reason rejects it.
        let takes_effort = start.settings.effort.is_some() || is_reasoning_model(&self.turn.model);
        if let Some(effort) = start.effort().filter(|_| takes_effort) {
            configure(&mut job, "model_reasoning_effort", effort);
        }
        // Otherwise the model asks after a long command every 30 seconds, and pays for the whole context each time.
        let wait_ms = start.command_limit.as_millis() as i64;
        configure(
            &mut job,
            "features.code_mode.default_exec_yield_time_ms",
            wait_ms,
        );
        add_mcp_servers(&mut job, start);
        match &start.login {
            Some(login) => use_login(&mut job, login),
            None => use_proxy(&mut job, start),
        }

        job.argv.extend(words(sandbox_options(start)));
        job.argv
            .push(format!("--output-schema={}", start.path("schema.json")));
        for image in start.images {
            job.argv.push(format!("--image={}", image.path.display()));
        }
        if let Some(model) = model {
            job.argv.push(format!("--model={model}"));
        }
        if let Some(session) = &self.session {
            job.argv.extend(["resume".to_owned(), session.clone()]);
        }
        job.argv.push("-".into());
        Launch {
            job,
            stdin: start.message.to_owned(),
            files: vec![
                ("system.md", start.system.to_owned()),
                ("schema.json", start.schema.to_string()),
            ],
        }
    }

    fn read(&mut self, line: &[u8], progress: &mut Progress) {
        let Ok(event) = serde_json::from_slice::<Value>(line) else {
            return;
        };
        let item = &event["item"];
        match text(&event["type"]) {
            "thread.started" => self.session = event["thread_id"].as_str().map(String::from),
            "item.started" if item["type"] != "todo_list" => {
                self.turn.running.insert(text(&item["id"]).into());
            }
            "item.completed" => self.read_item(item, progress),
            "turn.completed" => {
                self.read_totals(&event["usage"], progress);
                // Codex does not check the answer against the schema.
                progress.end = Some(parse_answer(&self.turn.last_message));
            }
            // This announces a retry, and Codex would go on retrying a bad key.
            "error" => {
                if let cause @ Cause::BadCredential(_) =
                    cause_of(reason_for_retry(text(&event["message"])))
                {
                    progress.end = Some(Err(cause));
                }
            }
            "turn.failed" => progress.end = Some(Err(cause_of(text(&event["error"]["message"])))),
            _ => {}
        }
        progress.running_tools = self.turn.running.len();
    }

    fn can_resume(&self) -> bool {
        self.session.is_some()
    }
}

impl Codex {
    fn read_item(&mut self, item: &Value, progress: &mut Progress) {
        self.turn.running.remove(text(&item["id"]));
        let events = &mut progress.events;
        match text(&item["type"]) {
            "command_execution" => {
                let script = unwrap_script(text(&item["command"]));
                events.push(call(
                    item,
                    Tool::Shell,
                    "exec_command",
                    &script,
                    text(&item["aggregated_output"]),
                ));
            }
            "file_change" => {
                for change in items(&item["changes"]) {
                    let path = text(&change["path"]);
                    events.push(call(item, Tool::Edit, "apply_patch", path, ""));
                }
            }
            "mcp_tool_call" => {
                let name = format!("mcp__{}__{}", text(&item["server"]), text(&item["tool"]));
                let input = format!("{name} {}", item["arguments"]);
                let output = item["result"].to_string();
                events.push(call(item, Tool::Other, &name, &input, &output));
            }
            "agent_message" => {
                self.turn.last_message = text(&item["text"]).into();
                if item["phase"] != "final_answer" {
                    events.push(TraceEvent::Message {
                        text: self.turn.last_message.clone(),
                    });
                }
            }
            _ => {}
        }
    }

    fn read_totals(&mut self, usage: &Value, progress: &mut Progress) {
        let cached_input = token_count(&usage["cached_input_tokens"]);
        let cache_write = token_count(&usage["cache_write_input_tokens"]);
        let totals = TokenCounts {
            input: token_count(&usage["input_tokens"]).saturating_sub(cached_input + cache_write),
            cached_input,
            cache_write,
            long_cache_write: 0,
            output: token_count(&usage["output_tokens"]),
        };
        progress.model = Some(self.turn.model.clone());
        progress.tokens = totals.combine(self.session_tokens, u64::saturating_sub);
        self.session_tokens = totals;
    }
}

fn configure(job: &mut Job, key: &str, value: impl Into<toml::Value>) {
    job.argv
        .extend(["-c".to_owned(), format!("{key}={}", value.into())]);
}

fn add_mcp_servers(job: &mut Job, start: &Start) {
    for (name, server) in &start.settings.mcp_servers {
        let mut table = match server.clone() {
            McpServer::Stdio { command, args, env } => {
                toml! { command = command args = args env = env }
            }
            McpServer::Http { url } => toml! { url = url },
        };
        table.insert("default_tools_approval_mode".into(), "approve".into());
        configure(job, &format!("mcp_servers.{name}"), table);
    }
}

fn use_login(job: &mut Job, login: &Login) {
    job.set("CODEX_HOME", login.folder.display());
    job.use_login(login.folder.clone());
    if let Some(gateway) = &login.gateway {
        configure(job, "openai_base_url", gateway.as_str());
    }
}

fn use_proxy(job: &mut Job, start: &Start) {
    job.set("CODEX_HOME", start.state().display());
    if let Some(endpoint) = start.endpoints.first() {
        let url = endpoint.url.as_str();
        let provider = toml! { name = "galley" base_url = url wire_api = "responses" env_key = TOKEN_VARIABLE };
        configure(job, "model_provider", "galley");
        configure(job, "model_providers.galley", provider);
        configure(
            job,
            "shell_environment_policy.exclude",
            vec![TOKEN_VARIABLE],
        );
        job.set(TOKEN_VARIABLE, &endpoint.token);
    }
}

/// Codex's own sandbox needs user namespaces and mounts. Containers, hosted runners and Landlock refuse them, and Codex
/// then answers without having read a file. So it is used only on macOS, where Galley has none.
fn sandbox_options(start: &Start) -> &'static str {
    if !start.role.runs_code() && !start.is_confined && cfg!(target_os = "macos") {
        r#"--sandbox read-only -c approval_policy="never""#
    } else {
        "--dangerously-bypass-approvals-and-sandbox"
    }
}

fn call(item: &Value, tool: Tool, name: &str, input: &str, output: &str) -> TraceEvent {
    TraceEvent::Call(ToolCall {
        tool,
        name: Some(name.into()),
        input: input.into(),
        output: output.into(),
        succeeded: item["status"] == "completed",
        changed: Vec::new(),
    })
}

/// The command that the model wrote, without the `bash -c` that Codex wraps it in.
fn unwrap_script(command: &str) -> String {
    match shlex::split(command).as_deref() {
        Some([_, flag, script]) if flag == "-c" || flag == "-lc" => script.clone(),
        _ => command.into(),
    }
}

/// The reason in "Reconnecting... 1/5 (reason)".
fn reason_for_retry(message: &str) -> &str {
    message
        .split_once('(')
        .map_or("", |(_, reason)| reason.trim_end_matches(')'))
}

fn cause_of(message: &str) -> Cause {
    ProviderError::from_prose(message).cause(now())
}
