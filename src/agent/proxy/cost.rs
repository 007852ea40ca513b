//! Reads one response as it goes by, for what it costs and whether it failed.

use serde_json::Value;

use super::frames::Frames;
use super::request::{CheckedBody, text_bytes};
use crate::agent::meter::Meter;
use crate::agent::prices::TokenCounts;
use crate::agent::provider::HostedModel;
use crate::agent::provider_error::ProviderError;
use crate::agent::stop::Cause;
use crate::host::now;
use crate::trace::Usage;

/// Events are short, except a final one that repeats the whole reply.
const MAX_EVENT_BYTES: usize = 16 << 20;
const BYTES_PER_TOKEN: usize = 4;

/// How a reply ended.
#[derive(Debug, PartialEq)]
pub enum ReplyEnd {
    Finished,
    Failed(Cause),
}

/// The cost of one request.
///
/// The meter is charged an estimate as the request leaves, and that is revised as the provider reports. So a request
/// is counted even if its response breaks off or reports nothing, and requests in flight count towards the limits.
pub struct RequestCost {
    meter: Meter,
    asked_for: String,
    hosted: Option<HostedModel>,
    answered_by: Option<String>,
    request_bytes: usize,
    reply_bytes: usize,
    reported: Option<TokenCounts>,
    is_output_reported: bool,
    charged: Usage,
    /// The start of a line whose end has not come.
    pending: Vec<u8>,
    frames: Frames,
}

impl RequestCost {
    pub fn open(meter: &Meter, request: &CheckedBody, hosted: Option<&HostedModel>) -> Self {
        let mut cost = Self {
            meter: meter.clone(),
            asked_for: request.model.clone(),
            hosted: hosted.cloned(),
            answered_by: None,
            request_bytes: request.text_bytes,
            reply_bytes: 0,
            reported: None,
            is_output_reported: false,
            charged: Usage::default(),
            pending: Vec::new(),
            frames: Frames::default(),
        };
        cost.charge();
        cost
    }

    /// Takes back the estimate for a request that the provider did not work on.
    pub fn cancel(self) {
        self.meter.revise(self.charged, Usage::default());
    }

    /// Reads the next bytes of a stream of server-sent events.
    pub fn read_stream(&mut self, chunk: &[u8]) -> Option<ReplyEnd> {
        let mut end = None;
        for piece in chunk.split_inclusive(|&byte| byte == b'\n') {
            let room = MAX_EVENT_BYTES.saturating_sub(self.pending.len());
            self.pending.extend(piece.iter().take(room));
            if piece.ends_with(b"\n") {
                let line = std::mem::take(&mut self.pending);
                end = later_end(end, self.read_line(&line));
            }
        }
        end
    }

    /// Reads the next bytes of a stream of Bedrock's frames.
    pub fn read_frames(&mut self, chunk: &[u8]) -> Option<ReplyEnd> {
        let decoded = self.frames.read(chunk);
        let mut end = None;
        for event in &decoded.events {
            end = later_end(end, self.read_streamed(event));
        }
        if decoded.unreadable_bytes > 0 {
            self.reply_bytes += decoded.unreadable_bytes;
            self.charge();
        }
        end
    }

    /// Reads a response that is not a stream.
    pub fn read_whole(&mut self, body: &[u8]) -> ReplyEnd {
        self.reply_bytes = body.len();
        let reply = serde_json::from_slice(body).unwrap_or_default();
        self.read_event(&reply).unwrap_or(ReplyEnd::Finished)
    }

    fn read_line(&mut self, line: &[u8]) -> Option<ReplyEnd> {
        let event: Value = serde_json::from_slice(line.strip_prefix(b"data:")?).ok()?;
        self.read_streamed(&event)
    }

    fn read_streamed(&mut self, event: &Value) -> Option<ReplyEnd> {
        self.reply_bytes += text_bytes(&event["delta"]) + text_bytes(&event["choices"]);
        self.read_event(event)
    }

    fn read_event(&mut self, event: &Value) -> Option<ReplyEnd> {
        // Some events wrap the reply so far.
        let reply = [&event["message"], &event["response"]]
            .into_iter()
            .find(|inner| inner.is_object())
            .unwrap_or(event);
        if let Some(model) = reply["model"].as_str() {
            self.answered_by = Some(model.to_owned());
        }
        let usage = &reply["usage"];
        let is_final_report = usage.is_object() && event["type"] != "message_start";
        if usage.is_object() {
            self.take_report(TokenCounts::read(usage));
        }
        self.is_output_reported |= is_final_report;

        let failure = failure_in(event, reply);
        if failure.is_some() && self.reply_bytes == 0 && self.reported.is_none() {
            self.request_bytes = 0;
        }
        self.charge();
        if is_final_report {
            self.meter.note_model(self.model(), self.charged.tokens());
        }
        match failure {
            Some(error) => Some(ReplyEnd::Failed(error.cause(now()))),
            None if is_final_report => Some(ReplyEnd::Finished),
            None => None,
        }
    }

    /// Takes in a report. Each is a running total, and may leave a count out.
    fn take_report(&mut self, mut counts: TokenCounts) {
        let earlier = self.reported.unwrap_or_default();
        // Anthropic's last report repeats the cache writes without saying how long they last.
        if counts.long_cache_write == 0 {
            counts.cache_write = counts.cache_write.saturating_sub(earlier.long_cache_write);
        }
        self.reported = Some(earlier.combine(counts, u64::max));
    }

    fn charge(&mut self) {
        let mut counts = self.reported.unwrap_or(TokenCounts {
            input: estimate(self.request_bytes),
            ..TokenCounts::default()
        });
        if !self.is_output_reported {
            counts.output = counts.output.max(estimate(self.reply_bytes));
        }
        let prices = self.meter.prices();
        let usage = match &self.hosted {
            Some(hosted) => prices.bill_hosted(hosted, self.model(), counts),
            None => prices.bill_request(&self.asked_for, self.model(), counts),
        };
        self.meter.revise(self.charged, usage);
        self.charged = usage;
    }

    fn model(&self) -> &str {
        self.answered_by.as_ref().unwrap_or(&self.asked_for)
    }
}

/// The end of a stream that has told of two. A failure stands, although the stream may still close in the usual way.
fn later_end(first: Option<ReplyEnd>, second: Option<ReplyEnd>) -> Option<ReplyEnd> {
    match first {
        Some(ReplyEnd::Failed(_)) => first,
        _ => second.or(first),
    }
}

fn estimate(text_bytes: usize) -> u64 {
    text_bytes.div_ceil(BYTES_PER_TOKEN) as u64
}

/// The error or the refusal that a response with the status 200 can still hold.
fn failure_in(event: &Value, reply: &Value) -> Option<ProviderError> {
    if reply["error"].is_object() {
        return Some(ProviderError::from_json(&reply["error"]));
    }
    if event["type"] == "error" {
        return Some(ProviderError::from_json(event));
    }
    let ending = reply.get("delta").unwrap_or(reply);
    let reasons = [
        &ending["stop_reason"],
        &reply["incomplete_details"]["reason"],
        &reply["choices"][0]["finish_reason"],
    ];
    let reason = reasons
        .into_iter()
        .filter_map(Value::as_str)
        .find(|reason| ["refusal", "content_filter"].contains(reason))?;
    Some(ProviderError {
        codes: vec![reason.to_owned()],
        message: ending["stop_details"]["explanation"]
            .as_str()
            .unwrap_or_default()
            .to_owned(),
        ..ProviderError::default()
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::agent::provider::Api;
    use crate::agent::proxy::request::check;
    use crate::trace::{Allowance, Price};

    /// Streams `events` in small pieces, in reply to 400 bytes of text for a model whose input costs a dollar a token.
    fn streamed(events: &[Value]) -> (Meter, Option<ReplyEnd>) {
        let price = Price {
            input: 1e6,
            cached_input: Some(0.0),
            output: 2e6,
        };
        let meter = Meter::new(
            &[("m".to_owned(), price)].into(),
            Allowance {
                tokens: 1,
                cost_usd: 1.0,
            },
        );
        let request = json!({"model": "m", "input": "x".repeat(399)}).to_string();
        let request = check(Api::Responses, None, request.as_bytes()).unwrap();
        let mut cost = RequestCost::open(&meter, &request, None);
        let stream: String = events
            .iter()
            .map(|event| format!("event: e\r\ndata: {event}\r\n\r\n"))
            .collect();
        let end = stream
            .as_bytes()
            .chunks(5)
            .filter_map(|chunk| cost.read_stream(chunk))
            .last();
        (meter, end)
    }

    fn figures(meter: &Meter) -> (u64, u64, u64, f64) {
        let usage = meter.usage();
        (
            usage.input_tokens,
            usage.cached_tokens,
            usage.output_tokens,
            usage.cost_usd,
        )
    }

    #[test]
    fn running_totals_count_once() {
        let usage = json!({
            "input_tokens": 6, "cache_creation_input_tokens": 4, "cache_creation": {"ephemeral_1h_input_tokens": 4},
            "cache_read_input_tokens": 90, "output_tokens": 1,
        });
        let (meter, end) = streamed(&[
            json!({"type": "message_start", "message": {"model": "behind-the-alias", "usage": usage}}),
            json!({"type": "message_delta", "usage": {"cache_creation_input_tokens": 4, "output_tokens": 5}}),
        ]);
        assert_eq!(figures(&meter), (10, 90, 5, 24.0));
        assert_eq!(end, Some(ReplyEnd::Finished));
        assert_eq!(meter.model().unwrap(), "behind-the-alias");
    }

    #[test]
    fn a_stream_that_breaks_off_before_its_usage_is_estimated() {
        let (meter, end) =
            streamed(&[json!({"type": "response.output_text.delta", "delta": "y".repeat(40)})]);
        assert_eq!(figures(&meter), (100, 0, 10, 120.0));
        assert_eq!(end, None);
    }

    #[test]
    fn an_error_before_any_output_costs_nothing() {
        let (meter, end) = streamed(&[
            json!({"response": {"error": {"code": "server_is_overloaded"}, "usage": null}}),
        ]);
        assert_eq!(figures(&meter), (0, 0, 0, 0.0));
        assert!(matches!(end, Some(ReplyEnd::Failed(Cause::Outage { .. }))));
    }

    #[test]
    fn a_refusal_inside_a_stream_is_seen() {
        let refusals = [
            json!({"type": "message_delta", "delta": {"stop_reason": "refusal"}, "usage": {"output_tokens": 1}}),
            json!({"type": "response.failed", "response": {"error": {"code": "cyber_policy", "message": "No."}}}),
            json!({"type": "response.incomplete", "response": {"incomplete_details": {"reason": "content_filter"}}}),
            json!({"type": "error", "code": "invalid_prompt", "message": "No."}),
        ];
        for refusal in refusals {
            let (_, end) = streamed(std::slice::from_ref(&refusal));
            assert!(
                matches!(end, Some(ReplyEnd::Failed(Cause::Declined(_)))),
                "{refusal}"
            );
        }
    }
}
