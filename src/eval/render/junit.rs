//! JUnit XML, with one test for each case.

use quick_xml::escape::escape;

use super::{caveats, details, player, score, verdict};
use crate::eval::results::{CaseResult, Run, Status};

pub fn junit(run: &Run) -> String {
    let tag = |case: &CaseResult| match case.status {
        Status::Error | Status::Stale => Some("error"),
        _ => (!case.is_fine()).then_some("failure"),
    };
    let test = |case: &CaseResult| {
        let fault = tag(case).map(|tag| {
            let message = format!("{} {}", verdict(case), score(case));
            format!(
                "<{tag} message=\"{}\">{}</{tag}>",
                text(message.trim()),
                text(&details(case))
            )
        });
        let class = text(format!("evals {}", player(case)).trim());
        format!(
            "  <testcase classname=\"{class}\" name=\"{}\">{}</testcase>\n",
            text(&case.name),
            fault.unwrap_or_default()
        )
    };
    let number = |wanted| {
        run.cases
            .iter()
            .filter(|case| tag(case) == Some(wanted))
            .count()
    };
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n\
         <testsuite name=\"galley eval\" tests=\"{}\" failures=\"{}\" errors=\"{}\">\n\
         {}  <system-out>{}</system-out>\n</testsuite>\n",
        run.cases.len(),
        number("failure"),
        number("error"),
        run.cases.iter().map(test).collect::<String>(),
        text(&caveats(run).join("\n")),
    )
}

/// Control characters are gone already. XML has no way to write these two either.
fn text(source: &str) -> String {
    escape(source.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")).into_owned()
}
