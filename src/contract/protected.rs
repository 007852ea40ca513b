//! The paths that no task may change, unless the profile lists others.

/// Protected whatever the profile says, since the rules themselves live there.
pub const OWN_FOLDER: &str = ".galley";

/// Whether `path` is in [`OWN_FOLDER`], in any letter case.
pub fn is_galleys_own(path: &str) -> bool {
    let first = path.split('/').next();
    first.is_some_and(|folder| folder.eq_ignore_ascii_case(OWN_FOLDER))
}

/// Whether `path` is the folder of GitHub's workflows, or in it.
pub fn is_workflow(path: &str) -> bool {
    path.split('/').take(2).eq([".github", "workflows"])
}

/// What steers Galley, GitHub and agents.
const RULES: &str = ".galley .github **/AGENTS.md **/AGENTS.override.md **/CLAUDE.md **/CLAUDE.local.md \
    **/GEMINI.md **/.claude **/.codex **/.agents **/.gemini **/.cursor **/.cursorrules **/.mcp.json";

// The rest runs outside the sandbox before anybody has read it: when a reviewer checks the branch out or opens it, or
// when another CI sees the push.
const GIT_HOOKS: &str = "**/.husky **/.huskyrc* **/.cargo-husky .githooks .git-hooks .hooks githooks git-hooks \
    .pre-commit-config.yaml .pre-commit-config.yml prek.toml .lefthook {lefthook,.lefthook}.{yml,yaml,toml,json} \
    .overcommit.yml .simple-git-hooks.* **/.lintstagedrc* **/lint-staged.config.* \
    **/*hooks/{pre-commit,commit-msg,prepare-commit-msg,post-commit,post-checkout,post-merge,post-rewrite,pre-push}";
const EDITORS_AND_SHELLS: &str = "**/.envrc **/.vscode **/.idea **/.zed *.code-workspace **/.devcontainer \
    .devcontainer.json .gitpod.yml **/.dir-locals.el **/.exrc **/.nvim.lua **/.nvimrc mise.toml .mise.toml .mise";
const OTHER_CI: &str = ".circleci .gitlab-ci.yml .gitlab .travis.yml .buildkite Jenkinsfile azure-pipelines*.y*ml \
    .azure-pipelines bitbucket-pipelines.yml .drone.yml .woodpecker .woodpecker.yml .woodpecker.yaml appveyor.yml \
    .appveyor.yml .cirrus.yml .semaphore .teamcity .tekton .forgejo .gitea .builds cloudbuild.yaml buildspec.yml \
    codemagic.yaml bitrise.yml .readthedocs.yml .readthedocs.yaml";

/// Those three lists, for an agent that has to know their idea and not each name.
const RUN_ELSEWHERE_IN_WORDS: &str = "git hooks, editors' and shells' settings such as .vscode and .envrc, or any CI's configuration";

fn run_elsewhere() -> impl Iterator<Item = &'static str> {
    let lists = [GIT_HOOKS, EDITORS_AND_SHELLS, OTHER_CI];
    lists.into_iter().flat_map(str::split_whitespace)
}

pub fn default_protected_paths() -> Vec<String> {
    let patterns = RULES.split_whitespace().chain(run_elsewhere());
    patterns.map(String::from).collect()
}

/// `protected` in short, for a prompt.
pub fn protected_in_short(protected: &[String]) -> Vec<&str> {
    let mut patterns: Vec<_> = protected.iter().map(String::as_str).collect();
    let known: Vec<_> = run_elsewhere().collect();
    if known.iter().all(|pattern| patterns.contains(pattern)) {
        patterns.retain(|pattern| !known.contains(pattern));
        patterns.push(RUN_ELSEWHERE_IN_WORDS);
    }
    patterns
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::input::PathSet;

    #[test]
    fn what_runs_on_other_machines_is_protected_and_its_look_alikes_are_not() {
        let protected = PathSet::any_case(&default_protected_paths());
        for path in [
            "web/.husky/post-checkout",
            "scripts/git-hooks/pre-push",
            ".pre-commit-config.yaml",
            "lefthook.yml",
            ".lefthook/pre-commit/lint",
            "api/.envrc",
            ".VSCode/tasks.json",
            ".circleci/config.yml",
            "Jenkinsfile",
            ".github/new\nline",
            "new\nline/.envrc",
        ] {
            assert!(protected.contains(path), "{path}");
        }
        for path in [
            "src/hooks/post-list.ts",
            "docs/pre-commit.md",
            "tests/fixtures/.travis.yml",
            ".envrc.example",
        ] {
            assert!(!protected.contains(path), "{path}");
        }
    }
}
