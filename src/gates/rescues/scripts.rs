//! Follows the checks' commands through task files to the scripts that they run, and to the modules of those.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::gates::change::Mention;
use crate::gates::programs::programs;
use crate::ids::TreeId;
use crate::lang::{MAX_SOURCE_BYTES, code_regex, is_code, language_of, split_path, tool_lines};
use crate::workspace::Repository;

/// The longest chain of scripts that is followed, and the most scripts.
const MAX_DEPTH: usize = 8;
const MAX_SCRIPTS: usize = 200;

/// The task runners, each with the names of the files that hold its tasks.
const TASK_FILES: [(&[&str], &[&str]); 7] = [
    (
        &["make", "$(MAKE"],
        &["Makefile", "makefile", "GNUmakefile"],
    ),
    (&["just"], &["justfile", "Justfile"]),
    (&["npm", "pnpm", "yarn", "bun"], &["package.json"]),
    (&["hatch", "pdm", "poe"], &["pyproject.toml"]),
    (&["tox"], &["tox.ini"]),
    (&["nox"], &["noxfile.py"]),
    (&["rake"], &["Rakefile"]),
];

/// What stands behind the checks.
#[derive(Default)]
pub struct Scripts {
    pub paths: BTreeSet<String>,
    /// The commands, the tasks that they call, and the text of the scripts.
    text: String,
}

impl Scripts {
    pub async fn behind(commands: &[&str], repository: &Repository, tree: &TreeId) -> Result<Self> {
        let mut trail = Trail::new(repository.paths(tree).await?);
        trail.follow_commands(&commands.join("\n"));
        for _ in 0..MAX_DEPTH {
            let unread = std::mem::take(&mut trail.unread);
            let paths = unread.iter().map(String::as_str);
            for (path, text) in repository.read(tree, paths, MAX_SOURCE_BYTES).await? {
                trail.follow_file(&path, &text);
            }
        }
        Ok(trail.found)
    }

    pub fn name(&self, path: &str) -> bool {
        Mention::file(path).is_in(&self.text)
    }
}

struct Trail {
    all_paths: BTreeSet<String>,
    found: Scripts,
    unread: Vec<String>,
    /// The tasks of the task files, by name, that nothing has called yet.
    tasks: Vec<(String, String)>,
    called: BTreeSet<String>,
}

impl Trail {
    fn new(all_paths: BTreeSet<String>) -> Self {
        Self {
            all_paths,
            found: Scripts::default(),
            unread: Vec::new(),
            tasks: Vec::new(),
            called: ["all", "commands", "default"].map(String::from).into(),
        }
    }

    fn follow_file(&mut self, path: &str, text: &str) {
        let (folder, name) = split_path(path);
        if language_of(path).is_none() && TASK_FILES.iter().any(|(_, names)| names.contains(&name))
        {
            self.tasks.extend(tasks(path, text));
            return self.follow_commands("");
        }
        self.follow_commands(text);
        let neighbours = self.all_paths.iter().filter(|other| {
            let is_near =
                split_path(other).0 == folder || (!folder.is_empty() && other.starts_with(folder));
            is_near && is_code(other)
        });
        let imported = neighbours.filter(|other| {
            let module = Mention::module(other);
            text.contains(module.text()) && text.lines().any(|line| module.is_in(line))
        });
        for path in imported.cloned().collect::<Vec<_>>() {
            self.add(path);
        }
    }

    fn follow_commands(&mut self, text: &str) {
        let mut pending = vec![text.to_owned()];
        while let Some(text) = pending.pop() {
            for program in programs(&text) {
                for path in self.files_run_by(program) {
                    self.add(path);
                }
            }
            let names = code_regex!(r"\w[\w:.-]*\w|\w").find_iter(&text);
            self.called
                .extend(names.map(|name| name.as_str().to_owned()));
            let called = self.tasks.extract_if(.., |(name, _)| {
                let hooked = name.trim_start_matches("pre").trim_start_matches("post");
                self.called.contains(name) || self.called.contains(hooked)
            });
            pending.extend(called.map(|(_, commands)| commands));
            self.found.text.extend([&text, "\n"]);
        }
    }

    fn files_run_by(&self, program: &str) -> Vec<String> {
        let runner = TASK_FILES
            .iter()
            .find(|(runners, _)| runners.contains(&program));
        let names = match runner {
            Some((_, files)) => files.iter().map(|name| name.to_string()).collect(),
            None if !program.contains(['.', '/']) => Vec::new(),
            None => {
                // A script may find another by a variable, or by a path from its own folder.
                let path = code_regex!(r"^.*(\$[^/]*|\.\.|[)}\x22])/").replace(program, "");
                vec![
                    format!("{}.py", path.replace('.', "/")),
                    format!("{path}/main.go"),
                    path.into(),
                ]
            }
        };
        let mut files = Vec::new();
        for name in names {
            let below = format!("/{name}");
            let anywhere = || self.all_paths.iter().find(|path| path.ends_with(&below));
            files.extend(self.all_paths.get(&name).or_else(anywhere).cloned());
        }
        files
    }

    fn add(&mut self, path: String) {
        if self.found.paths.len() < MAX_SCRIPTS && self.found.paths.insert(path.clone()) {
            self.unread.push(path);
        }
    }
}

/// The tasks and variables of a task file, each with its commands.
fn tasks(path: &str, text: &str) -> Vec<(String, String)> {
    let is_manifest = matches!(split_path(path).1, "package.json" | "pyproject.toml");
    let of_tools = tool_lines(path, text);
    let mut tasks: Vec<(String, String)> = Vec::new();
    for (line, number) in text.lines().zip(1..) {
        if is_manifest && !of_tools.contains(&number) {
            continue;
        }
        let heading = code_regex!(r#"^(?:\s+"|"?)([\w:.-]*\w)"?\s*[:?+]?[:=](.*)"#).captures(line);
        match (heading, tasks.last_mut()) {
            (Some(heading), _) => tasks.push((heading[1].to_owned(), heading[2].to_owned())),
            (None, Some((_, commands))) => commands.extend(["\n", line]),
            (None, None) => {}
        }
    }
    tasks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_called_task_runs_is_behind_a_check() {
        let package = "{\n  \"main\": \"app.js\",\n  \"scripts\": {\n    \"start\": \"node app.js\",\n    \
                       \"size:check\": \"node tools/size.js\"\n  }\n}";
        let files = std::collections::BTreeMap::from([
            (
                "Makefile",
                "lint: size\n\t@sh ci/lint.sh app.js\nsize:\n\tnpm run size:check\nship:\n\t./ship.sh\n",
            ),
            (
                "ci/lint.sh",
                ". \"$(dirname \"$0\")/rules.sh\"\n$PYTHON -m ci.words",
            ),
            ("ci/rules.sh", ""),
            ("ci/words.py", ""),
            ("package.json", package),
            (
                "tools/size.js",
                "const most = require('./limits');\nrequire('../app');",
            ),
            ("tools/limits.js", ""),
            ("app.js", ""),
            ("ship.sh", ""),
        ]);
        let mut trail = Trail::new(files.keys().map(|path| path.to_string()).collect());
        trail.follow_commands("make lint");
        while let Some(path) = trail.unread.pop() {
            trail.follow_file(&path, files[path.as_str()]);
        }
        let others = files
            .keys()
            .filter(|path| !trail.found.paths.contains(**path));
        assert!(others.eq(&["app.js", "ship.sh"]), "{:?}", trail.found.paths);
    }
}
