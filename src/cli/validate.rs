//! `galley validate`: says what Galley understands of each task or profile, or what is wrong with it.

use std::fs::File;
use std::io::{Read, Write, stdout};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde_json::json;

use crate::contract::Document;
use crate::input::{MAX_FILE_BYTES, Problem};

/// Exits with 2, as the `invalid` outcome does, if any file has a problem.
pub fn validate(files: &[PathBuf], json: bool) -> ExitCode {
    let results: Vec<_> = files
        .iter()
        .map(|path| (path.display().to_string(), read(path)))
        .collect();
    if json {
        let entries = results.iter().map(|(file, result)| match result {
            Ok(document) => json!({ "file": file, "valid": true, "document": document }),
            Err(problem) => json!({ "file": file, "valid": false, "problem": problem }),
        });
        print(&format!("{:#}", entries.collect::<serde_json::Value>()));
    } else {
        for (file, result) in &results {
            match result {
                Ok(document) => print(&format!("{file}: {document}")),
                Err(problem) => eprintln!("{problem}"),
            }
        }
    }
    if results.iter().all(|(_, result)| result.is_ok()) {
        ExitCode::SUCCESS
    } else {
        ExitCode::from(2)
    }
}

/// A reader that has gone away, as `head` does, changes nothing about the files.
fn print(line: &str) {
    writeln!(stdout(), "{line}").ok();
}

fn read(path: &Path) -> Result<Document, Problem> {
    let name = path.display().to_string();
    let mut bytes = Vec::new();
    let read = File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes));
    read.map_err(|error| {
        Problem::new(format!("it cannot be read: {error}"), "Name a file.").in_file(&name)
    })?;
    // As a run reads the files of a commit.
    Document::read(&name, &String::from_utf8_lossy(&bytes))
}
