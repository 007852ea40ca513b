//! What a request may hold.
//!
//! A request can make a provider fetch an address, run code, call a server, read the account's files or bill at a
//! higher rate. That would take an agent past the sandbox and the limits. So only what is listed here gets through,
//! and whatever the providers add later is shut out.

use crate::agent::provider::Api;

/// The headers that are passed on. Others could choose an account, or tell a gateway where to send the key.
#[rustfmt::skip]
const HEADERS: &[&str] = &[
    "accept", "user-agent",
    "anthropic-beta", "anthropic-dangerous-direct-browser-access", "anthropic-version", "x-app",
    "x-claude-code-*", "x-stainless-*",
    "openai-beta", "originator", "session-id", "thread-id", "x-client-request-id", "x-codex-*", "x-openai-*",
];

const QUERY_PARAMETERS: &[&str] = &[
    "after_id",
    "api-version",
    "before_id",
    "beta",
    "client_version",
    "limit",
];

#[rustfmt::skip]
const COMMON_FIELDS: &[&str] = &[
    "metadata", "model", "stream", "temperature", "tool_choice", "tools", "top_k", "top_p",
];
#[rustfmt::skip]
const MESSAGES_FIELDS: &[&str] = &[
    "anthropic_beta", "anthropic_version", "cache_control", "context_management", "max_tokens", "messages",
    "output_config", "output_format", "stop_sequences", "system", "thinking",
];
#[rustfmt::skip]
const RESPONSES_FIELDS: &[&str] = &[
    "client_metadata", "include", "input", "instructions", "max_output_tokens", "parallel_tool_calls",
    "previous_response_id", "prompt_cache_key", "prompt_cache_options", "prompt_cache_retention", "reasoning",
    "safety_identifier", "store", "stream_options", "text", "top_logprobs", "truncation", "user",
];
#[rustfmt::skip]
const CHAT_FIELDS: &[&str] = &[
    "frequency_penalty", "function_call", "functions", "logit_bias", "logprobs", "max_completion_tokens", "max_tokens",
    "messages", "n", "parallel_tool_calls", "presence_penalty", "prompt_cache_key", "prompt_cache_options",
    "prompt_cache_retention", "reasoning", "reasoning_effort", "response_format", "safety_identifier", "seed", "stop",
    "store", "stream_options", "thinking", "top_logprobs", "user", "verbosity",
];

/// The keys under which a request nests the parts that have a `type`: tools, messages, blocks and their sources.
/// Other keys hold data, such as a tool's schema or arguments, in which any `type` may occur.
#[rustfmt::skip]
pub const NESTING_KEYS: &[&str] = &[
    "content", "context_management", "definition", "edits", "file", "image_url", "instructions", "messages", "output",
    "source", "system", "tool", "tool_choice", "tools",
];

#[rustfmt::skip]
const MESSAGES_TYPES: &[&str] = &[
    // Blocks, and their sources.
    "document", "image", "redacted_thinking", "search_result", "text", "thinking", "tool_addition", "tool_definition",
    "tool_reference", "tool_removal", "tool_result", "tool_use", "base64", "content", "message",
    // Tools that the program runs, and the choice among them.
    "custom", "bash_2*", "computer_2*", "memory_2*", "text_editor_2*", "any", "auto", "none", "tool",
    // Edits of the context.
    "clear_thinking_*", "clear_tool_uses_*",
];
#[rustfmt::skip]
const RESPONSES_TYPES: &[&str] = &[
    // Items.
    "additional_tools", "agent_message", "clock_call", "clock_call_output", "compaction", "compaction_trigger",
    "configuration_update", "context_compaction", "current_time_reminder", "message", "reasoning", "reasoning_deadline",
    // Content.
    "encrypted_content", "input_file", "input_image", "input_text", "output_text", "reasoning_text", "refusal", "text",
    // Tools that the program runs, with their calls and results.
    "allowed_tools", "apply_patch", "apply_patch_call", "apply_patch_call_output", "custom", "custom_tool_call",
    "custom_tool_call_output", "function", "function_call", "function_call_output", "local_shell", "local_shell_call",
    "local_shell_call_output", "namespace", "tool_search", "tool_search_call", "tool_search_output",
];
#[rustfmt::skip]
const CHAT_TYPES: &[&str] = &[
    "file", "image_url", "message", "refusal", "text", "thinking", "auto", "custom", "function",
];

pub fn allows_header(name: &str) -> bool {
    is_listed(HEADERS, name)
}

pub fn allows_query_parameter(name: &str) -> bool {
    is_listed(QUERY_PARAMETERS, name)
}

/// Whether `name` may stand at the top of a request's body.
pub fn allows_field(api: Api, name: &str) -> bool {
    let fields = match api {
        Api::Messages => MESSAGES_FIELDS,
        Api::Responses => RESPONSES_FIELDS,
        Api::Chat => CHAT_FIELDS,
    };
    is_listed(COMMON_FIELDS, name) || is_listed(fields, name)
}

/// Whether a part of a request may have this `type`.
pub fn allows_type(api: Api, name: &str) -> bool {
    let types = match api {
        Api::Messages => MESSAGES_TYPES,
        Api::Responses => RESPONSES_TYPES,
        Api::Chat => CHAT_TYPES,
    };
    is_listed(types, name)
}

/// Whether the name is that of a model that searches the web without being given a tool.
pub fn searches_by_itself(model: &str) -> bool {
    let model = model.to_lowercase();
    ["-search", "deep-research", ":online"]
        .iter()
        .any(|mark| model.contains(mark))
}

/// Whether `list` holds `name`. An entry that ends in `*` stands for every name that starts like it.
fn is_listed(list: &[&str], name: &str) -> bool {
    list.iter().any(|entry| match entry.strip_suffix('*') {
        Some(start) => name.starts_with(start),
        None => *entry == name,
    })
}
