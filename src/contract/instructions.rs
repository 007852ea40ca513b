//! Picks the repository's instructions for agents, such as `AGENTS.md`, and the files that those import.
//!
//! Instructions are sent with every prompt. So those for the whole repository are given, and the rest only while they
//! are short. What does not fit is named.

use std::collections::{BTreeMap, BTreeSet};

use pulldown_cmark::{Event, Parser, Tag, TagEnd, TextMergeStream};

use crate::lang::{Files, split_path};
use crate::text::compiled;

/// The files that speak for the whole repository.
const ROOT_FILES: [&str; 4] = [
    "AGENTS.md",
    "AGENTS.override.md",
    "CLAUDE.md",
    ".claude/CLAUDE.md",
];
const RULES_FOLDER: &str = ".claude/rules/";
/// The instructions in these folders are other projects', or tests' data.
const FOREIGN_FOLDERS: [&str; 5] = [
    "node_modules",
    "vendor",
    "third_party",
    "testdata",
    "fixtures",
];
const MAX_ROOT_FILE_BYTES: usize = 32 * 1024;
/// The room for all imports of the root's files, and that for all other files.
const MAX_IMPORTED_BYTES: usize = 16 * 1024;
const MAX_NESTED_BYTES: usize = 4 * 1024;
/// Claude Code follows imports this far.
pub const MAX_IMPORT_DEPTH: usize = 5;

/// What agents are told of the repository's instructions.
#[derive(Default)]
pub struct Instructions {
    /// The texts that they are given, by path.
    pub given: BTreeMap<String, String>,
    /// The paths of the others, the most general first.
    pub named: Vec<String>,
    /// Sentences for the user on what was cut.
    pub notes: Vec<String>,
}

/// Whether the file at `path` holds instructions for agents.
pub fn is_instruction_file(path: &str) -> bool {
    let (folder, name) = split_path(path);
    let is_rule = path.starts_with(RULES_FOLDER) && path.ends_with(".md");
    let mut folders = folder.split('/');
    (is_rule || ROOT_FILES.contains(&name)) && !folders.any(|name| FOREIGN_FOLDERS.contains(&name))
}

/// The files that instructions import, and whose text `files` lacks.
pub fn unread_imports(files: &Files) -> Vec<String> {
    let own = files.paths.iter().filter(|path| is_instruction_file(path));
    let mut imports = with_imports(files, own.cloned().collect());
    imports.retain(|path| !files.text.contains_key(path));
    imports
}

impl Instructions {
    pub fn read(files: &Files) -> Self {
        let mut instructions = Self::default();
        let own = files.paths.iter().filter(|path| is_instruction_file(path));
        let (mut at_root, mut nested): (Vec<_>, Vec<_>) =
            own.cloned().partition(|path| ROOT_FILES.contains(&&**path));
        at_root.sort_by_key(|path| ROOT_FILES.iter().position(|name| name == path));
        nested.sort_by_key(|path| path.matches('/').count());

        for path in &at_root {
            instructions.give_start(files, path);
        }
        let general = with_imports(files, at_root.clone());
        instructions.give_or_name(files, &general[at_root.len()..], MAX_IMPORTED_BYTES);
        let mut others = with_imports(files, nested);
        others.retain(|path| !general.contains(path));
        instructions.give_or_name(files, &others, MAX_NESTED_BYTES);
        instructions
    }

    /// Gives as much of a root file as fits.
    fn give_start(&mut self, files: &Files, path: &str) {
        let text = text_of(files, path);
        let kept = &text[..text.floor_char_boundary(MAX_ROOT_FILE_BYTES)];
        // One file is often a symbolic link to another.
        if is_pointer(kept) || self.given.values().any(|other| other == kept) {
            return;
        }
        if kept.len() < text.len() {
            self.notes.push(format!(
                "Agents are given the first {} KiB of {path}.",
                MAX_ROOT_FILE_BYTES / 1024
            ));
            self.named.push(path.to_owned());
        }
        self.given.insert(path.to_owned(), kept.to_owned());
    }

    /// Gives those of `paths` that fit in `room` whole, and names the rest.
    fn give_or_name(&mut self, files: &Files, paths: &[String], mut room: usize) {
        let mut seen = BTreeSet::new();
        for path in paths {
            let text = text_of(files, path);
            let is_copy = !seen.insert((split_path(path).0, text.clone()));
            if is_pointer(&text) || is_copy {
                continue;
            }
            match room.checked_sub(text.len() + path.len()) {
                Some(left) if !text.contains('\0') => {
                    room = left;
                    self.given.insert(path.clone(), text);
                }
                _ => self.named.push(path.clone()),
            }
        }
    }
}

fn text_of(files: &Files, path: &str) -> String {
    let text = files.text.get(path).map_or("", String::as_str);
    let text = text.trim_start_matches('\u{feff}').trim();
    text.replace("\r\n", "\n")
}

/// Whether `text` says nothing, or nothing but the name of another instruction file.
fn is_pointer(text: &str) -> bool {
    text.is_empty() || ROOT_FILES.contains(&text.trim_start_matches(['@', '.', '/']))
}

/// `paths`, and after them the files that they import, the nearest first.
fn with_imports(files: &Files, mut paths: Vec<String>) -> Vec<String> {
    let mut known: BTreeSet<_> = paths.iter().cloned().collect();
    let mut level_start = 0;
    for _ in 0..MAX_IMPORT_DEPTH {
        let level = paths[level_start..].iter();
        let mut imports: Vec<_> = level.flat_map(|path| imports_of(files, path)).collect();
        imports.retain(|path| known.insert(path.clone()));
        level_start = paths.len();
        paths.extend(imports);
    }
    paths
}

/// The repository's files that the file at `path` names as `@PATH`, outside code.
fn imports_of(files: &Files, path: &str) -> Vec<String> {
    let (folder, _) = split_path(path);
    let text = text_of(files, path);
    let mut imports = Vec::new();
    let mut is_in_code = false;
    for event in TextMergeStream::new(Parser::new(&text)) {
        match event {
            Event::Start(Tag::CodeBlock(_)) => is_in_code = true,
            Event::End(TagEnd::CodeBlock) => is_in_code = false,
            Event::Text(prose) if !is_in_code => {
                for mention in compiled!(r"(?:^|[\s(])@([^\s#]+)").captures_iter(&prose) {
                    let target = mention[1].trim_end_matches(['.', ',', ';', ':', ')', '!', '?']);
                    imports.extend(resolve(folder, target).filter(|path| files.has(path)));
                }
            }
            _ => {}
        }
    }
    imports
}

/// The path that `target` has from the root when it is read in `folder`. `None` if it leaves the repository.
fn resolve(folder: &str, target: &str) -> Option<String> {
    if target.starts_with(['/', '~']) {
        return None;
    }
    let mut parts = Vec::new();
    for part in folder.split('/').chain(target.split('/')) {
        match part {
            "" | "." => {}
            ".." => parts.truncate(parts.len().checked_sub(1)?),
            name => parts.push(name),
        }
    }
    Some(parts.join("/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(texts: &[(&str, &str)]) -> Instructions {
        let texts = texts.iter();
        let text: BTreeMap<_, _> = texts
            .map(|(path, text)| (path.to_string(), text.to_string()))
            .collect();
        let paths = text.keys().cloned().collect();
        Instructions::read(&Files { paths, text })
    }

    fn given(instructions: &Instructions) -> Vec<&str> {
        instructions.given.keys().map(String::as_str).collect()
    }

    #[test]
    fn imports_are_followed_from_their_own_folder_but_not_in_code_or_in_a_circle() {
        let instructions = read(&[
            (
                ".claude/CLAUDE.md",
                "See @../docs/code_style.md. Ask a@b.md, not `@../b.md`\n```\n@../b.md\n```\n@../../b.md @/b.md",
            ),
            ("docs/code_style.md", "Tabs (@./names.md)"),
            ("docs/names.md", "Short. @code_style.md"),
            ("b.md", "Unrelated"),
        ]);
        assert_eq!(
            given(&instructions),
            [".claude/CLAUDE.md", "docs/code_style.md", "docs/names.md"]
        );
    }

    #[test]
    fn a_folders_instructions_are_given_once_if_short_and_named_if_long() {
        let long = "Be thorough. ".repeat(400);
        let instructions = read(&[
            ("api/AGENTS.md", "Be brief."),
            ("api/CLAUDE.md", "Be brief."),
            ("cli/AGENTS.md", "Be brief."),
            ("cli/CLAUDE.md", "@AGENTS.md"),
            ("web/CLAUDE.md", &long),
            ("vendor/lib/AGENTS.md", "Not ours."),
        ]);
        assert_eq!(given(&instructions), ["api/AGENTS.md", "cli/AGENTS.md"]);
        assert_eq!(instructions.named, ["web/CLAUDE.md"]);
    }
}
