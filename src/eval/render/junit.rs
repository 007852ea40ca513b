//! JUnit XML, with one test for each case.

use quick_xml::escape::escape;

use super::cells::{details, label, player, score};
use super::summary::caveats;
use crate::eval::results::{CaseResult, Run, Status};

const FAILURE: &str = "failure";
const ERROR: &str = "error";

pub fn junit(run: &Run) -> String {
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n\
         <testsuite name=\"galley eval\" tests=\"{}\" failures=\"{}\" errors=\"{}\">\n\
         {}  <system-out>{}</system-out>\n</testsuite>\n",
        run.cases.len(),
        count_of(FAILURE, run),
        count_of(ERROR, run),
        run.cases.iter().map(test_case).collect::<String>(),
        text(&caveats(run).join("\n")),
    )
}

/// The element that says what is wrong with a case, if anything is.
fn element_for(case: &CaseResult) -> Option<&'static str> {
    match case.status {
        Status::Passed if case.is_fine() => None,
        Status::Passed | Status::Failed => Some(FAILURE),
        Status::Error | Status::Stale => Some(ERROR),
    }
}

fn count_of(element: &str, run: &Run) -> usize {
    run.cases
        .iter()
        .filter(|case| element_for(case) == Some(element))
        .count()
}

fn test_case(case: &CaseResult) -> String {
    let class = text(format!("evals {}", player(case)).trim());
    let name = text(&case.name);
    let content = match element_for(case) {
        Some(element) => {
            let message = text(format!("{} {}", label(case), score(case)).trim());
            format!(
                "<{element} message=\"{message}\">{}</{element}>",
                text(&details(case))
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
