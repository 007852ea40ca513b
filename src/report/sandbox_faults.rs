//! The words for tests that Galley's sandbox keeps from passing.

use crate::lang::TestName;
use crate::task::{Guard, SandboxFault};
use crate::text::{count, one_line};

const TESTS_NAMED: usize = 5;
const PROFILE: &str = ".galley/environment.yaml";

/// Which tests are blind, which guard is the cause, and which setting lifts it, without the last full stop.
pub fn sandbox_fault(fault: &SandboxFault) -> String {
    let (cause, fix) = match &fault.guard {
        Guard::Writes(folders) => (
            "lets nothing be written outside the checkout",
            format!("Add {} to {PROFILE}", setting("shared_paths", folders)),
        ),
        Guard::Reads(paths) => (
            "keeps closed the files that it was not told of",
            format!(
                "Add {} to {PROFILE}, or `shared_paths` for a folder that is written",
                setting("readable_paths", paths)
            ),
        ),
        Guard::Hosts(hosts) if hosts.is_empty() => (
            "confines the network",
            format!("List the hosts under `network.allow` in {PROFILE}, or set `network: open`"),
        ),
        Guard::Hosts(hosts) => (
            "confines the network",
            format!(
                "Add `network: {{allow: [{}]}}` to {PROFILE}, or set `network: open`",
                hosts.join(", ")
            ),
        ),
        Guard::ContainerEngine => (
            "has no container engine, since one would give code under test the whole runner",
            "Start the containers under `services:` in Galley's workflow, and give the tests their addresses \
             through `pass_env`"
                .to_owned(),
        ),
    };
    format!(
        "Galley cannot see whether a change breaks {}: its sandbox {cause}. {fix}",
        tests(&fault.check, &fault.tests)
    )
}

fn setting(key: &str, values: &[String]) -> String {
    if values.is_empty() {
        return format!("the folders as `{key}`");
    }
    format!("`{key}: [{}]`", values.join(", "))
}

pub(super) fn tests(check: &str, names: &[TestName]) -> String {
    if names.is_empty() {
        return format!("the check `{check}`");
    }
    let first = names.iter().take(TESTS_NAMED);
    let mut shown: Vec<_> = first
        .map(|name| format!("`{}`", one_line(name.as_str(), 150)))
        .collect();
    if names.len() > shown.len() {
        shown.push("…".into());
    }
    let tests = count(names.len(), "test");
    format!("{tests} of the check `{check}` ({})", shown.join(", "))
}

#[cfg(test)]
mod tests {
    use insta::assert_snapshot;

    use super::*;

    #[test]
    fn each_guard_is_named_with_its_setting() {
        let guards = [
            Guard::Writes(vec!["/var/cache/app".into()]),
            Guard::Reads(vec!["/srv/data.csv".into()]),
            Guard::Hosts(vec!["api.example".into()]),
            Guard::ContainerEngine,
        ];
        let words = guards.map(|guard| {
            sandbox_fault(&SandboxFault {
                check: "unit".into(),
                tests: vec![TestName::from_flat("loads")],
                guard,
            })
        });
        assert_snapshot!(words.join("\n"), @r"
        Galley cannot see whether a change breaks 1 test of the check `unit` (`loads`): its sandbox lets nothing be written outside the checkout. Add `shared_paths: [/var/cache/app]` to .galley/environment.yaml
        Galley cannot see whether a change breaks 1 test of the check `unit` (`loads`): its sandbox keeps closed the files that it was not told of. Add `readable_paths: [/srv/data.csv]` to .galley/environment.yaml, or `shared_paths` for a folder that is written
        Galley cannot see whether a change breaks 1 test of the check `unit` (`loads`): its sandbox confines the network. Add `network: {allow: [api.example]}` to .galley/environment.yaml, or set `network: open`
        Galley cannot see whether a change breaks 1 test of the check `unit` (`loads`): its sandbox has no container engine, since one would give code under test the whole runner. Start the containers under `services:` in Galley's workflow, and give the tests their addresses through `pass_env`
        ");
    }
}
