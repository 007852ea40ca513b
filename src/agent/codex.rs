//! Codex, driven with `codex exec`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;
use toml::toml;

use super::KeyKind;
use super::backend::{Backend, Call, Launch, Progress, parse_answer, text, token_count, words};
use super::stop::Cause;
use crate::contract::McpServer;
use crate::sandbox::Job;
use crate::text::pattern;
use crate::trace::{Event, Tool, ToolCall, Usage};

const TOKEN_VARIABLE: &str = "GALLEY_MODEL_TOKEN";
/// Nothing in the checkout is run or read as an instruction, and nothing but the model is called.
/// A login shell would reset `PATH`.
const FIXED_OPTIONS: &str = r#"codex exec --json --skip-git-repo-check --ignore-user-config --ignore-rules
    -c project_doc_max_bytes=0 -c skills.include_instructions=false -c agents.enabled=false
    -c web_search="disabled" -c analytics.enabled=false -c check_for_update_on_startup=false
    -c allow_login_shell=false
    --disable hooks --disable plugins --disable apps --disable goals --disable sleep_tool
    --disable unbounded_connection_retries"#;

#[derive(Default)]
pub struct Codex {
    running: HashSet<String>,
    last_message: String,
}

/// Where Codex keeps the login of the user whose home is `home`.
pub fn login_folder(home: &Path) -> PathBuf {
    std::env::var_os("CODEX_HOME").map_or_else(|| home.join(".codex"), PathBuf::from)
}

impl Backend for Codex {
    fn launch(&mut self, call: &Call) -> Launch {
        let (settings, mut argv, mut job) = (call.settings, words(FIXED_OPTIONS), Job::default());
        let mut configure =
            |key: &str, value: toml::Value| argv.extend(["-c".into(), format!("{key}={value}")]);
        configure("model_instructions_file", call.path("system.md").into());
        if let Some(effort) = &settings.effort {
            configure("model_reasoning_effort", effort.as_str().into());
        }
        for (name, server) in &settings.mcp_servers {
            let mut table = match server.clone() {
                McpServer::Stdio { command, args, env } => {
                    toml! { command = command args = args env = env }
                }
                McpServer::Http { url } => toml! { url = url },
            };
            table.insert("default_tools_approval_mode".into(), "approve".into());
            configure(&format!("mcp_servers.{name}"), table.into());
        }
        job.set(
            "CODEX_HOME",
            call.login_home
                .map_or_else(|| call.state(), login_folder)
                .display(),
        );
        call.login_home
            .iter()
            .for_each(|home| job.use_login(login_folder(home)));
        if let Some(endpoint) = call.endpoints.first() {
            let url = endpoint.url.as_str();
            let provider = toml! { name = "galley" base_url = url wire_api = "responses" env_key = TOKEN_VARIABLE };
            configure("model_provider", "galley".into());
            configure("model_providers.galley", provider.into());
            configure(
                "shell_environment_policy.exclude",
                vec![TOKEN_VARIABLE].into(),
            );
            job.set(TOKEN_VARIABLE, &endpoint.token);
        } else if let Some(url) = KeyKind::OpenAi.gateway() {
            configure("openai_base_url", url.into());
        }
        // Codex's own sandbox needs user namespaces and mounts. Containers, hosted runners and Landlock refuse them,
        // and Codex then answers without having read a file. On macOS it is the only one there is.
        argv.extend(words(
            if !call.role.writes() && !call.is_confined && cfg!(target_os = "macos") {
                r#"--sandbox read-only -c approval_policy="never""#
            } else {
                "--dangerously-bypass-approvals-and-sandbox"
            },
        ));
        argv.push(format!("--output-schema={}", call.path("schema.json")));
        argv.extend(
            call.images
                .iter()
                .map(|image| format!("--image={}", image.path.display())),
        );
        argv.extend(
            settings
                .model
                .iter()
                .map(|model| format!("--model={model}")),
        );
        argv.extend(
            call.session
                .into_iter()
                .flat_map(|id| ["resume".to_owned(), id.to_owned()]),
        );
        argv.push("-".into());
        let files = vec![
            ("system.md", call.system.to_owned()),
            ("schema.json", call.schema.to_string()),
        ];
        Launch {
            job: Job { argv, ..job },
            stdin: call.prompt.to_owned(),
            files,
        }
    }

    fn read(&mut self, line: &[u8], progress: &mut Progress) {
        let Ok(event) = serde_json::from_slice::<Value>(line) else {
            return;
        };
        let item = &event["item"];
        match text(&event["type"]) {
            "thread.started" => progress.session = event["thread_id"].as_str().map(String::from),
            "item.started" if item["type"] != "todo_list" => {
                self.running.extend([text(&item["id"]).into()])
            }
            "item.completed" => self.completed(item, progress),
            "turn.completed" => {
                let tokens = |name: &str| token_count(&event["usage"][name]);
                progress.usage = Usage {
                    input_tokens: tokens("input_tokens")
                        .saturating_sub(tokens("cached_input_tokens")),
                    cached_tokens: tokens("cached_input_tokens"),
                    output_tokens: tokens("output_tokens"),
                    ..Usage::default()
                };
                progress.usage_is_total = true;
                // Codex does not check the answer against the schema.
                progress.end = Some(parse_answer(&self.last_message));
            }
            // "Reconnecting... 1/5 (cause)". It would go on retrying a bad key.
            "error" => {
                let cause = text(&event["message"])
                    .split_once('(')
                    .map(|(_, it)| it.trim_end_matches(')'));
                progress.end = cause
                    .filter(|it| it.contains("status 401"))
                    .map(|it| Err(fault(it)));
            }
            "turn.failed" => progress.end = Some(Err(fault(text(&event["error"]["message"])))),
            _ => {}
        }
        progress.running_tools = self.running.len();
    }
}

impl Codex {
    fn completed(&mut self, item: &Value, progress: &mut Progress) {
        self.running.remove(text(&item["id"]));
        let succeeded = item["status"] == "completed";
        let mut call = |tool, input: &str, output: &str| {
            progress.events.push(Event::Call(ToolCall {
                tool,
                input: input.into(),
                output: output.into(),
                succeeded,
                changed: Vec::new(),
            }));
        };
        match text(&item["type"]) {
            "command_execution" => call(
                Tool::Shell,
                &script(text(&item["command"])),
                text(&item["aggregated_output"]),
            ),
            "file_change" => {
                let changes = item["changes"].as_array().into_iter().flatten();
                changes.for_each(|change| call(Tool::Edit, text(&change["path"]), ""));
            }
            "mcp_tool_call" => {
                let input = format!(
                    "mcp__{}__{} {}",
                    text(&item["server"]),
                    text(&item["tool"]),
                    item["arguments"]
                );
                call(Tool::Other, &input, &item["result"].to_string());
            }
            "agent_message" => {
                self.last_message = text(&item["text"]).into();
                if item["phase"] != "final_answer" {
                    progress.events.push(Event::Message {
                        text: self.last_message.clone(),
                    });
                }
            }
            _ => {}
        }
    }
}

/// The command that the model wrote, without the `bash -c` that Codex wraps it in.
fn script(command: &str) -> String {
    match shlex::split(command).as_deref() {
        Some([_, flag, script]) if flag == "-c" || flag == "-lc" => script.clone(),
        _ => command.into(),
    }
}

/// Codex gives an HTTP status only inside its message.
fn fault(message: &str) -> Cause {
    static STATUS: LazyLock<Regex> = LazyLock::new(|| pattern("status:? ([45][0-9]{2})"));
    Cause::of(
        STATUS
            .captures(message)
            .and_then(|groups| groups[1].parse().ok()),
        message,
    )
}
