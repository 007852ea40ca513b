//! `galley validate`: says what Galley understands of each task or profile, or what is wrong with it.

use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde_json::{Value, json};

use super::terminal::{Stderr, print};
use crate::contract::Document;
use crate::input::{MAX_FILE_BYTES, Problem};
use crate::task::Outcome;

/// Checks `files`, and exits as the `invalid` outcome does if any has a problem.
pub fn validate(files: &[PathBuf], as_json: bool) -> ExitCode {
    let results: Vec<_> = files
        .iter()
        .map(|path| (path.display().to_string(), read(path)))
        .collect();
    if as_json {
        let entries = results.iter().map(|(file, result)| match result {
            Ok(document) => json!({ "file": file, "valid": true, "document": document }),
            Err(problem) => json!({ "file": file, "valid": false, "problem": problem }),
        });
        print(&format!("{:#}", entries.collect::<Value>()));
    } else {
        for (file, result) in &results {
            match result {
                Ok(document) => print(&format!("{file}: {document}")),
                Err(problem) => drop(writeln!(Stderr, "{problem}")),
            }
        }
    }
    if results.iter().all(|(_, result)| result.is_ok()) {
        ExitCode::SUCCESS
    } else {
        ExitCode::from(Outcome::Invalid.exit_code())
    }
}

fn read(path: &Path) -> Result<Document, Problem> {
    let name = path.display().to_string();
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| {
            Problem::new(format!("it cannot be read: {error}"), "Name a file.").in_file(&name)
        })?;
    // A run reads the files of a commit in the same way.
    Document::read(&name, &String::from_utf8_lossy(&bytes))
}
