//! Reads Bedrock's streams, which wrap each event of the Messages API in a binary frame.

use std::collections::VecDeque;

use aws_smithy_eventstream::frame::{DecodedFrame, MessageFrameDecoder};
use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

pub const CONTENT_TYPE: &str = "application/vnd.amazon.eventstream";

pub struct Frames {
    /// `None` once a frame is damaged. Nothing says where the next one starts.
    decoder: Option<MessageFrameDecoder>,
    /// The start of a frame whose end has not come.
    pending: VecDeque<u8>,
}

/// The events that some bytes complete, and how many bytes cannot be read.
#[derive(Default)]
pub struct Decoded {
    pub events: Vec<Value>,
    pub unreadable_bytes: usize,
}

impl Default for Frames {
    fn default() -> Self {
        Self {
            decoder: Some(MessageFrameDecoder::new_with_size_limits()),
            pending: VecDeque::new(),
        }
    }
}

impl Frames {
    pub fn read(&mut self, chunk: &[u8]) -> Decoded {
        let mut decoded = Decoded::default();
        self.pending.extend(chunk);
        while let Some(decoder) = &mut self.decoder {
            match decoder.decode_frame(&mut self.pending) {
                Ok(DecodedFrame::Complete(frame)) => {
                    let mut headers = frame.headers().iter();
                    let exception = headers
                        .find(|header| {
                            [":exception-type", ":error-code"].contains(&header.name().as_str())
                        })
                        .and_then(|header| header.value().as_string().ok())
                        .map(|kind| kind.as_str());
                    decoded.events.extend(event(frame.payload(), exception));
                }
                Ok(DecodedFrame::Incomplete) => return decoded,
                Err(_) => self.decoder = None,
            }
        }
        decoded.unreadable_bytes = std::mem::take(&mut self.pending).len();
        decoded
    }
}

/// The event in a frame. An exception becomes the event that the Messages API has for an error.
fn event(payload: &[u8], exception: Option<&str>) -> Option<Value> {
    let payload: Value = serde_json::from_slice(payload).unwrap_or_default();
    if let Some(kind) = exception {
        return Some(
            json!({"type": "error", "error": {"type": kind, "message": payload["message"]}}),
        );
    }
    serde_json::from_slice(&BASE64_STANDARD.decode(payload["bytes"].as_str()?).ok()?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A chunk that holds `{"type":"message_stop"}`, and then a `throttlingException`. botocore reads them so.
    const STREAM: &str = "\
        AAAAZwAAACqVi73iDTptZXNzYWdlLXR5cGUHAAVldmVudAs6ZXZlbnQtdHlwZQcABWNodW5reyJieXRlcyI6ICJleUowZVhCbElqb2li\
        V1Z6YzJGblpWOXpkRzl3SW4wPSJ92noCMgAAAGcAAABAOOw1pA06bWVzc2FnZS10eXBlBwAJZXhjZXB0aW9uDzpleGNlcHRpb24tdHlw\
        ZQcAE3Rocm90dGxpbmdFeGNlcHRpb257Im1lc3NhZ2UiOiJTbG93IGRvd24ifcBuzAU=";

    #[test]
    fn events_and_exceptions_are_read_however_the_stream_is_cut() {
        let stream = BASE64_STANDARD.decode(STREAM).unwrap();
        for size in [1, 13, stream.len()] {
            let mut frames = Frames::default();
            let chunks = stream.chunks(size);
            let events: Vec<Value> = chunks.flat_map(|chunk| frames.read(chunk).events).collect();
            let error = json!({"type": "throttlingException", "message": "Slow down"});
            assert_eq!(
                events,
                [
                    json!({"type": "message_stop"}),
                    json!({"type": "error", "error": error})
                ]
            );
        }
    }

    #[test]
    fn what_follows_a_damaged_frame_is_counted_as_unreadable() {
        let mut stream = BASE64_STANDARD.decode(STREAM).unwrap();
        stream[9] ^= 1;
        let mut frames = Frames::default();
        assert!(frames.read(&stream).events.is_empty());
        assert_eq!(frames.read(&[0; 100]).unreadable_bytes, 100);
    }
}
