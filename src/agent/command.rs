//! Any other agent, as a shell command: the prompt on standard input, the schema and the answer as files.

use std::io::{self, Read};
use std::path::PathBuf;

use serde_json::Value;

use super::MAX_ANSWER_BYTES;
use super::backend::{Backend, Call, Launch, Progress, parse_answer};
use super::stop::Cause;
use crate::sandbox::{Job, read_planted};
use crate::trace::Event;

#[derive(Default)]
pub struct Command {
    answer: PathBuf,
}

impl Backend for Command {
    fn launch(&mut self, call: &Call) -> Launch {
        // A new name each time, so that an earlier answer is never taken for this one.
        self.answer = call
            .state()
            .join(format!("answer-{}.json", uuid::Uuid::new_v4().simple()));
        let mut job = Job::shell(call.settings.command.as_deref().unwrap_or_default());
        job.set("GALLEY_ROLE", call.role.name());
        job.set("GALLEY_SCHEMA", call.path("schema.json"));
        job.set("GALLEY_ANSWER", self.answer.display());
        job.set("GALLEY_STATE", call.state().display());
        job.set(
            "GALLEY_MODEL",
            call.settings.model.as_deref().unwrap_or_default(),
        );
        job.set(
            "GALLEY_EFFORT",
            call.settings.effort.as_deref().unwrap_or_default(),
        );
        job.set(
            "GALLEY_IMAGES",
            call.images
                .iter()
                .map(|it| it.path.display().to_string())
                .collect::<Vec<_>>()
                .join(":"),
        );
        call.endpoints
            .iter()
            .for_each(|endpoint| endpoint.announce(&mut job));
        let stdin = format!("{}\n\n{}\n", call.system, call.prompt);
        Launch {
            job,
            stdin,
            files: vec![("schema.json", call.schema.to_string())],
        }
    }

    /// A line in the trace's own format joins the trace as it is. Any other is a message.
    fn read(&mut self, line: &[u8], progress: &mut Progress) {
        let message = |_| Event::Message {
            text: String::from_utf8_lossy(line).trim_end().into(),
        };
        progress
            .events
            .push(serde_json::from_slice(line).unwrap_or_else(message));
    }

    fn answer_after_exit(&self) -> Option<Result<Value, Cause>> {
        let file = read_planted(&self.answer, self.answer.parent()?);
        Some(
            match file.and_then(|file| io::read_to_string(file.take(2 * MAX_ANSWER_BYTES as u64))) {
                Ok(text) => parse_answer(&text),
                Err(error) => Err(Cause::Unreadable(format!(
                    "the file $GALLEY_ANSWER cannot be read: {error}"
                ))),
            },
        )
    }
}
