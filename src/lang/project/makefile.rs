//! The targets of a Makefile, as far as they can be read without running Make.

use std::collections::BTreeMap;

use super::files::Files;
use crate::text::compiled;

/// The names under which Make looks for it, in Make's order.
pub const MAKEFILES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];

#[derive(Default)]
pub struct Makefile {
    /// The commands of each target. A prerequisite stands as a call of `make`.
    recipes: BTreeMap<String, String>,
    default_target: String,
}

impl Makefile {
    /// The Makefile in `folder`, which is empty or ends in a slash. Without one, there are no targets.
    pub fn in_folder(files: &Files, folder: &str) -> Self {
        let mut paths = MAKEFILES.iter().map(|name| format!("{folder}{name}"));
        let path = paths.find(|path| files.has(path)).unwrap_or_default();
        Self::parse(files.get(&path).unwrap_or_default())
    }

    fn parse(text: &str) -> Self {
        let rule = compiled!(r"^([^\s:=#.][^:=#]*)::?([^=#][^#]*)?(#.*)?$");
        let text = text.replace("\r\n", "\n").replace("\\\n", " ");
        let mut makefile = Self::default();
        let mut targets = Vec::new();
        for line in text.lines() {
            let commands = if let Some(command) = line.strip_prefix('\t') {
                command.trim_start_matches(['@', '-', '+', ' ']).to_owned()
            } else if let Some(found) = rule.captures(line) {
                targets = found[1].split_whitespace().map(String::from).collect();
                let prerequisites = found
                    .get(2)
                    .map_or("", |list| list.as_str())
                    .split_whitespace();
                let named = prerequisites.filter(|name| !name.contains(['.', '/', '$', '=', '|']));
                named.map(|name| format!("make {name}\n")).collect()
            } else {
                continue;
            };
            for target in &targets {
                *makefile.recipes.entry(target.clone()).or_default() += &format!("{commands}\n");
                if makefile.default_target.is_empty() && !target.contains('%') {
                    makefile.default_target = target.clone();
                }
            }
        }
        makefile
    }

    pub fn has(&self, target: &str) -> bool {
        self.recipes.contains_key(target)
    }

    pub fn default_target(&self) -> &str {
        &self.default_target
    }

    pub fn recipe(&self, target: &str) -> String {
        self.recipes.get(target).cloned().unwrap_or_default()
    }
}
