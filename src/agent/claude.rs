//! Claude Code, driven with `claude -p`.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use super::KeyKind;
use super::backend::{Backend, Call, Launch, Progress, text, token_count, words};
use super::stop::Cause;
use crate::contract::McpServer;
use crate::sandbox::Job;
use crate::trace::{Event, Tool, ToolCall, Usage};

/// The tool through which the model gives its answer.
const ANSWER_TOOL: &str = "StructuredOutput";

#[derive(Default)]
pub struct Claude {
    /// Calls that wait for their result, by id.
    pending: HashMap<String, (Tool, String)>,
    last_error: String,
    resets_at: Option<u64>,
}

impl Backend for Claude {
    fn launch(&mut self, call: &Call) -> Launch {
        let settings = call.settings;
        let mut argv =
            words("claude -p --output-format stream-json --verbose --disable-slash-commands");
        // With no setting sources, nothing in the checkout is run or read as an instruction.
        argv.extend(words("--setting-sources= --strict-mcp-config"));
        argv.push(format!("--system-prompt-file={}", call.path("system.md")));
        argv.push(format!("--json-schema={}", call.schema));
        argv.extend(words(if call.role.writes() {
            "--tools=Bash,Read,Edit,Write --dangerously-skip-permissions"
        } else {
            "--tools=Read,Grep,Glob --permission-mode=dontAsk"
        }));
        let options = [
            ("model", settings.model.as_deref()),
            ("effort", settings.effort.as_deref()),
            ("resume", call.session),
        ];
        argv.extend(
            options
                .into_iter()
                .filter_map(|(name, value)| Some(format!("--{name}={}", value?))),
        );

        // For a login, which the proxy cannot meter, and for a model that only Claude Code knows the price of.
        if settings.base_url.is_none() {
            argv.push(format!(
                "--max-budget-usd={:.4}",
                call.max_cost_usd.max(0.0001)
            ));
        }

        let mut files = vec![("system.md", call.system.to_owned())];
        if settings.mcp_servers.is_empty() {
            // A second lock on the same door, which would shut out the profile's servers too.
            argv.push("--safe-mode".into());
        } else {
            files.push(("mcp.json", mcp_config(&settings.mcp_servers)));
            argv.push(format!("--mcp-config={}", call.path("mcp.json")));
            argv.extend(
                settings
                    .mcp_servers
                    .keys()
                    .map(|name| format!("--allowedTools=mcp__{name}")),
            );
        }

        let mut stdin = call.prompt.to_owned();
        if !call.images.is_empty() {
            argv.push("--input-format=stream-json".into());
            stdin = message_with_images(call).to_string() + "\n";
        }
        let mut job = Job {
            argv,
            ..Job::default()
        };
        job.set("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", 1);
        // Otherwise `@path` in an issue pastes that file into the prompt.
        job.set("CLAUDE_CODE_DISABLE_ATTACHMENTS", 1);
        job.set("CLAUDE_CODE_DISABLE_AUTO_MEMORY", 1);
        // Galley makes the commits, and a snapshot of `git status` would change the start of each prompt.
        job.set("CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS", 1);
        job.set("CLAUDE_CODE_MAX_RETRIES", 5);
        job.set("CLAUDE_CODE_TMPDIR", call.state().display());
        if let Some(home) = call.login_home {
            let chosen = std::env::var_os("CLAUDE_CONFIG_DIR").map(PathBuf::from);
            let folder = chosen.clone().unwrap_or_else(|| home.join(".claude"));
            // On macOS the login is in the keychain, under a name that depends on whether the variable is set.
            if chosen.is_none() && cfg!(target_os = "macos") {
                job.set("HOME", home.display());
            } else {
                job.set("CLAUDE_CONFIG_DIR", folder.display());
            }
            job.use_login(folder);
            let vendor = KeyKind::Anthropic;
            job.env.extend(
                vendor
                    .gateway()
                    .map(|url| (vendor.base_url_variable().into(), url)),
            );
        } else {
            job.set("CLAUDE_CONFIG_DIR", call.state().display());
        }
        call.endpoints
            .iter()
            .for_each(|endpoint| endpoint.announce(&mut job));
        Launch { job, stdin, files }
    }

    fn read(&mut self, line: &[u8], progress: &mut Progress) {
        let Ok(event) = serde_json::from_slice::<Value>(line) else {
            return;
        };
        let blocks = event["message"]["content"].as_array().into_iter().flatten();
        match (text(&event["type"]), text(&event["subtype"])) {
            ("system", "init") => progress.session = event["session_id"].as_str().map(String::from),
            // It would go on retrying a bad key. A login it may renew, so the first retry is left to it.
            ("system", "api_retry") if event["error_status"] == 401 && event["attempt"] != 1 => {
                progress.end = Some(Err(Cause::of(Some(401), text(&event["error"]))));
            }
            ("rate_limit_event", _) if event["rate_limit_info"]["status"] == "rejected" => {
                self.resets_at = event["rate_limit_info"]["resetsAt"].as_u64();
            }
            ("assistant", _) => {
                self.last_error = text(&event["error"]).to_owned();
                blocks.for_each(|block| self.said(block, progress));
            }
            ("user", _) => blocks.for_each(|block| self.returned(block, progress)),
            ("result", _) => self.finished(&event, progress),
            _ => {}
        }
        progress.running_tools = self.pending.len();
    }
}

impl Claude {
    fn said(&mut self, block: &Value, progress: &mut Progress) {
        let (name, input) = (text(&block["name"]), &block["input"]);
        match text(&block["type"]) {
            "text" => progress.events.push(Event::Message {
                text: text(&block["text"]).into(),
            }),
            "tool_use" if name != ANSWER_TOOL => {
                let call = match name {
                    "Bash" => (Tool::Shell, text(&input["command"]).into()),
                    "Read" => (Tool::Read, text(&input["file_path"]).into()),
                    "Edit" | "Write" => (Tool::Edit, text(&input["file_path"]).into()),
                    "Grep" | "Glob" => (Tool::Search, text(&input["pattern"]).into()),
                    _ => (Tool::Other, format!("{name} {input}")),
                };
                self.pending.insert(text(&block["id"]).into(), call);
            }
            _ => {}
        }
    }

    fn returned(&mut self, block: &Value, progress: &mut Progress) {
        let Some((tool, input)) = self.pending.remove(text(&block["tool_use_id"])) else {
            return;
        };
        let output = match &block["content"] {
            Value::Array(parts) => parts.iter().map(|part| text(&part["text"])).collect(),
            content => text(content).to_owned(),
        };
        progress.events.push(Event::Call(ToolCall {
            tool,
            input,
            output,
            succeeded: block["is_error"] != true,
            changed: Vec::new(),
        }));
    }

    fn finished(&self, result: &Value, progress: &mut Progress) {
        let tokens = |name: &str| token_count(&result["usage"][name]);
        progress.usage = Usage {
            input_tokens: tokens("input_tokens") + tokens("cache_creation_input_tokens"),
            cached_tokens: tokens("cache_read_input_tokens"),
            output_tokens: tokens("output_tokens"),
            ..Usage::default()
        };
        // For a model that it does not know, Claude Code reports a guess.
        let mut models = result["modelUsage"]
            .as_object()
            .into_iter()
            .flat_map(|models| models.values());
        let is_guess = models.any(|model| model["costBasis"] == "unknown");
        progress.cost_usd = result["total_cost_usd"].as_f64().filter(|_| !is_guess);
        // A failure of the API is also reported with the subtype `success`.
        progress.end = Some(
            match (text(&result["subtype"]), &result["structured_output"]) {
                ("success", _) if result["is_error"] == true => {
                    let message = format!("{} ({})", text(&result["result"]), self.last_error);
                    Err(
                        match Cause::of(result["api_error_status"].as_u64(), &message) {
                            Cause::Quota(message, _) => Cause::Quota(message, self.resets_at),
                            fault => fault,
                        },
                    )
                }
                ("success", Value::Null) => Err(Cause::Unreadable(format!(
                    "the {ANSWER_TOOL} tool was not called"
                ))),
                ("success", answer) => Ok(answer.clone()),
                ("error_max_structured_output_retries", _) => {
                    Err(Cause::Unreadable("it does not fit the schema".into()))
                }
                ("error_max_budget_usd", _) => Err(Cause::Spent("max_cost_usd")),
                (subtype, _) => Err(Cause::Crashed(format!("{subtype} {}", result["errors"]))),
            },
        );
    }
}

fn message_with_images(call: &Call) -> Value {
    let images = call.images.iter().filter_map(|image| {
        let (media_type, data) =
            (format!("image/{}", image.format), BASE64_STANDARD.encode(std::fs::read(&image.path).ok()?));
        Some(json!({"type": "image", "source": {"type": "base64", "media_type": media_type, "data": data}}))
    });
    let content: Value = images
        .chain([json!({"type": "text", "text": call.prompt})])
        .collect();
    json!({"type": "user", "message": {"role": "user", "content": content}})
}

fn mcp_config(servers: &BTreeMap<String, McpServer>) -> String {
    let describe = |server: &McpServer| match server {
        McpServer::Stdio { command, args, env } => {
            json!({"command": command, "args": args, "env": env})
        }
        McpServer::Http { url } => json!({"type": "http", "url": url}),
    };
    let servers: BTreeMap<_, _> = servers
        .iter()
        .map(|(name, server)| (name, describe(server)))
        .collect();
    json!({"mcpServers": servers}).to_string()
}
