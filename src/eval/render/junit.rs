//! JUnit XML, with one test for each case of behaviour and each trial of a history case.

use quick_xml::escape::escape;

use super::cells::{details, label, player, score};
use super::end_to_end;
use super::summary::caveats;
use crate::eval::end_to_end::{Judgement, TrialResult};
use crate::eval::results::{CaseResult, Run, Status};
use crate::text::one_line;

const FAILURE: &str = "failure";
const ERROR: &str = "error";

/// One test of the report.
struct Test {
    class: String,
    name: String,
    /// The element that says what is wrong, if anything is.
    element: Option<&'static str>,
    message: String,
    details: String,
}

pub fn junit(run: &Run) -> String {
    let mut tests: Vec<_> = run.cases.iter().map(of_case).collect();
    if let Some(end_to_end) = &run.end_to_end {
        let trials = end_to_end.trials.iter();
        tests.extend(trials.map(|trial| of_trial(trial, &end_to_end.configuration)));
    }
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n\
         <testsuite name=\"galley eval\" tests=\"{}\" failures=\"{}\" errors=\"{}\">\n\
         {}  <system-out>{}</system-out>\n</testsuite>\n",
        tests.len(),
        count_of(FAILURE, &tests),
        count_of(ERROR, &tests),
        tests.iter().map(test_case).collect::<String>(),
        text(&caveats(run).join("\n")),
    )
}

fn of_case(case: &CaseResult) -> Test {
    Test {
        class: format!("evals {}", player(case)),
        name: case.name.clone(),
        element: element_for(case),
        message: format!("{} {}", label(case), score(case)),
        details: details(case),
    }
}

fn of_trial(trial: &TrialResult, configuration: &str) -> Test {
    let judgement = trial.judgement();
    Test {
        class: one_line(&format!("evals {configuration}"), 300),
        name: one_line(&trial.folder(), 300),
        element: match judgement {
            Judgement::Solved => None,
            Judgement::Error => Some(ERROR),
            Judgement::WronglyAccepted | Judgement::TurnedAway | Judgement::Unsolved => {
                Some(FAILURE)
            }
        },
        message: judgement.words().into(),
        details: end_to_end::details(trial).unwrap_or_default(),
    }
}

fn element_for(case: &CaseResult) -> Option<&'static str> {
    match case.status {
        Status::Passed if case.is_fine() => None,
        Status::Passed | Status::Failed => Some(FAILURE),
        Status::Error | Status::Stale => Some(ERROR),
    }
}

fn count_of(element: &str, tests: &[Test]) -> usize {
    tests
        .iter()
        .filter(|test| test.element == Some(element))
        .count()
}

fn test_case(test: &Test) -> String {
    let class = text(test.class.trim());
    let name = text(&test.name);
    let content = match test.element {
        Some(element) => {
            let message = text(test.message.trim());
            format!(
                "<{element} message=\"{message}\">{}</{element}>",
                text(&test.details)
            )
        }
        None => String::new(),
    };
    format!("  <testcase classname=\"{class}\" name=\"{name}\">{content}</testcase>\n")
}

/// Escapes text. Control characters are gone already, and XML has no way to write these two either.
fn text(source: &str) -> String {
    escape(source.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")).into_owned()
}
