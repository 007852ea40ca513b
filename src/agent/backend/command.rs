//! Any other agent, as a shell command: the prompt on standard input, the schema and the answer as files.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::protocol::{Backend, Launch, MAX_ANSWER_BYTES, Progress, Start, parse_answer};
use crate::agent::stop::Cause;
use crate::sandbox::{Job, read_planted};
use crate::trace::TraceEvent;

#[derive(Default)]
pub struct Command {
    answer_file: PathBuf,
}

impl Backend for Command {
    fn launch(&mut self, start: &Start) -> Launch {
        let settings = start.settings;
        // The name is new each time, so that an earlier answer is never taken for this one.
        self.answer_file = start
            .state()
            .join(format!("answer-{}.json", uuid::Uuid::new_v4().simple()));
        let images: Vec<String> = start
            .images
            .iter()
            .map(|image| image.path.display().to_string())
            .collect();

        let mut job = Job::shell(settings.command.as_deref().unwrap_or_default());
        job.set("GALLEY_ROLE", start.role.name());
        job.set("GALLEY_SCHEMA", start.path("schema.json"));
        job.set("GALLEY_ANSWER", self.answer_file.display());
        job.set("GALLEY_STATE", start.state().display());
        job.set(
            "GALLEY_MODEL",
            settings.model.as_deref().unwrap_or_default(),
        );
        job.set(
            "GALLEY_EFFORT",
            settings.effort.as_deref().unwrap_or_default(),
        );
        job.set("GALLEY_IMAGES", images.join(":"));
        for endpoint in start.endpoints {
            endpoint.announce(&mut job);
        }
        Launch {
            job,
            stdin: format!("{}\n\n{}\n", start.system, start.message),
            files: vec![("schema.json", start.schema.to_string())],
        }
    }

    /// Takes a line in the trace's own format as it is, and any other as a message.
    fn read(&mut self, line: &[u8], progress: &mut Progress) {
        let event = serde_json::from_slice(line).unwrap_or_else(|_| TraceEvent::Message {
            text: String::from_utf8_lossy(line).trim_end().into(),
        });
        progress.events.push(event);
    }

    fn can_resume(&self) -> bool {
        false
    }

    fn reports_running_tools(&self) -> bool {
        false
    }

    fn answer_after_exit(&self) -> Option<Result<Value, Cause>> {
        Some(
            match read_answer(&self.answer_file, self.answer_file.parent()?) {
                Ok(text) => parse_answer(&text),
                Err(error) => Err(Cause::Unreadable(format!(
                    "the file $GALLEY_ANSWER cannot be read: {error}"
                ))),
            },
        )
    }
}

fn read_answer(path: &Path, folder: &Path) -> io::Result<String> {
    // The limit is on the compact form, so the file may be longer by its white space.
    let file = read_planted(path, folder)?;
    io::read_to_string(file.take(2 * MAX_ANSWER_BYTES as u64))
}
