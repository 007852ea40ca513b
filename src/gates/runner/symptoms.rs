//! What is wrong in a run of the base, in a form that can be looked for in another run.

use super::check_run::{CheckRun, RunEnd};
use crate::lang::{TestResult, TestStatus};
use crate::task::RunFault;
use crate::text::compiled;

#[derive(Clone, Copy)]
pub enum Symptom<'a> {
    /// A test fails, or its file does not load.
    Test(&'a TestResult),
    /// The check fails as a whole.
    Breakdown,
}

impl<'a> Symptom<'a> {
    /// Those of `run` that a sandbox could cause.
    pub fn all_in(run: &'a CheckRun) -> Vec<Self> {
        let mut symptoms: Vec<_> = run.reported_failures().map(Self::Test).collect();
        let has_broken_down = match run.fault() {
            Some(RunFault::TimedOut | RunFault::Exited(_) | RunFault::NoReport(_)) => true,
            Some(_) | None => false,
        };
        if has_broken_down && run.end != RunEnd::Exited(0) {
            symptoms.push(Self::Breakdown);
        }
        symptoms
    }

    pub fn test(self) -> Option<&'a TestResult> {
        match self {
            Self::Test(test) => Some(test),
            Self::Breakdown => None,
        }
    }

    /// Whether `other`, a run of the same code, is seen to be without it.
    pub fn is_gone_in(self, other: &CheckRun) -> bool {
        match self {
            // A file that loads has no entry of its own.
            Self::Test(test) if test.status == TestStatus::Unloaded => {
                other.fault().is_none()
                    && !other.status(&test.name).is_some_and(TestStatus::is_failure)
            }
            Self::Test(test) => other.passes(&test.name),
            Self::Breakdown => other.fault().is_none(),
        }
    }

    /// What `run` says of it.
    pub fn complaint(self, run: &'a CheckRun) -> &'a str {
        let message = self.test().and_then(|test| test.message.as_deref());
        message.unwrap_or(&run.output)
    }
}

/// Whether `complaint` is what Docker's clients, Podman's or Testcontainers say when they reach no engine.
///
/// No run can show this, since not even the base is given an engine.
pub fn asks_for_an_engine(complaint: &str) -> bool {
    compiled!(
        r#"(?ix) (docker|podman)\.sock | connect\ to\ (the\ )?(docker|podman) | valid\ docker\ environment
        | working\ container\ runtime | fetching\ server\ api\ version | spawn\ (docker|podman)\ enoent
        | \b(docker|podman)(-compose|\ daemon)?"?:?\ (is\ |command\ |executable\ file\ )?not\ (found|available|running)
        | no\ such\ file\ or\ directory:\ '(docker|podman) "#
    )
    .is_match(complaint)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gone(before: &str, after: &str) -> Vec<bool> {
        let before = CheckRun::of(before);
        let symptoms = Symptom::all_in(&before).into_iter();
        symptoms
            .map(|symptom| symptom.is_gone_in(&CheckRun::of(after)))
            .collect()
    }

    #[test]
    fn a_failure_is_gone_only_if_its_test_is_seen_to_pass_or_its_file_to_load() {
        assert_eq!(gone("-a -b -c +d", "+a -b ~c"), [true, false, false]);
        assert_eq!(gone("!a.py +b", "+a.py::one +b"), [true]);
        assert_eq!(gone("!a.py +b", "!a.py +b"), [false]);
        assert_eq!(gone("!a.py +b", ""), [false]);
    }

    #[test]
    fn clients_that_reach_no_engine_are_told_from_tests_about_containers() {
        let complaints = [
            "Cannot connect to the Docker daemon. Is the docker daemon running?",
            "DockerException: Error while fetching server API version",
            "Could not find a valid Docker environment",
            "Could not find a working container runtime strategy",
            "sh: 1: docker: not found",
            "exec: \"docker\": executable file not found in $PATH",
            "Docker is not available",
        ];
        for complaint in complaints {
            assert!(asks_for_an_engine(complaint), "{complaint}");
        }
        assert!(!asks_for_an_engine(
            "assert 'FROM node' in read('Dockerfile')"
        ));
    }
}
