//! What a check found, and the table that it becomes.

use anyhow::Result;
use tracing::info;

use crate::forge::github::Advice;
use crate::forge::is_transient;
use crate::onboarding::{Diagnosis, Level};
use crate::report::markdown::{Page, line, text};
use crate::secrets::Secrets;
use crate::task::{Ending, Outcome};
use crate::text::{count, fenced};

const AFTER_AN_OUTAGE: &str = "This may pass by itself. Run the check again.";

/// One thing that a check tries.
pub struct Probe {
    pub subject: &'static str,
    /// What a success shows.
    pub success: &'static str,
    /// The fix for a failure whose error brings none of its own.
    pub fix: &'static str,
}

impl Probe {
    /// The row for `error`.
    pub fn failure(&self, error: &anyhow::Error) -> Diagnosis {
        let advice = error.downcast_ref::<Advice>();
        let fact = match advice {
            Some(_) => error.root_cause().to_string(),
            None => format!("{error:#}"),
        };
        let fix = match advice.and_then(|advice| advice.fix.as_ref()) {
            Some(fix) => format!("{fix}."),
            None if is_transient(error) => AFTER_AN_OUTAGE.to_owned(),
            None => self.fix.to_owned(),
        };
        Diagnosis::problem(self.subject, fact, fix)
    }
}

#[derive(Default)]
pub struct Findings {
    rows: Vec<Diagnosis>,
}

impl Findings {
    pub fn add(&mut self, mut row: Diagnosis) {
        let secrets = Secrets::default();
        row.fact = secrets.redact(&row.fact).into_owned();
        row.fix = row.fix.map(|fix| secrets.redact(&fix).into_owned());
        info!("{row}");
        self.rows.push(row);
    }

    /// Adds the row for `probe`, and gives what it made.
    pub fn judge<T>(&mut self, probe: &Probe, result: Result<T>) -> Option<T> {
        self.add(match &result {
            Ok(_) => Diagnosis::ok(probe.subject, probe.success),
            Err(error) => probe.failure(error),
        });
        result.ok()
    }

    /// Adds the row that a probe worded itself, or the one for its error.
    pub fn add_or_fail(&mut self, probe: &Probe, row: Result<Diagnosis>) {
        self.add(row.unwrap_or_else(|error| probe.failure(&error)));
    }

    /// Adds rows for `probes`, which need what the failed `blocker` would have made.
    pub fn skip(&mut self, probes: &[&Probe], blocker: &Probe) {
        for probe in probes {
            let fix = format!("Mend \"{}\" first.", blocker.subject);
            self.add(Diagnosis::warning(probe.subject, "not tried", fix));
        }
    }

    pub fn rows(&self) -> &[Diagnosis] {
        &self.rows
    }

    pub fn ending(&self) -> Ending {
        let problems: Vec<_> = self.problems().map(|row| row.subject.clone()).collect();
        if problems.is_empty() {
            return Outcome::Checked
                .because("Nothing was found that would keep a task from working.");
        }
        let found = count(problems.len(), "problem");
        let reason = format!("The check found {found}. The step's summary has a fix for each.");
        Outcome::Failed.because(reason).with(problems)
    }

    /// The step's summary.
    pub fn summary(&self) -> String {
        let mut page = Page::default();
        page.paragraph(&match self.problems().count() {
            0 => "### ✅ Galley's self-check passed".to_owned(),
            problems => format!(
                "### ❌ Galley's self-check found {}",
                count(problems, "problem")
            ),
        });
        page.table(
            "",
            ["", "Probe", "Result", "Fix"],
            self.rows.iter().map(cells),
        );
        for row in &self.rows {
            if let Some((_, output)) = row.fact.trim().split_once('\n') {
                page.paragraph(&format!("**{}**", line(&row.subject, 100)));
                page.paragraph(&text(&fenced(output, ""), 4000));
            }
        }
        page.footer("No model was called.");
        page.finish()
    }

    fn problems(&self) -> impl Iterator<Item = &Diagnosis> {
        self.rows.iter().filter(|row| row.level == Level::Problem)
    }
}

fn cells(row: &Diagnosis) -> [String; 4] {
    let mark = match row.level {
        Level::Ok => "✅",
        Level::Warning => "⚠️",
        Level::Problem => "❌",
    };
    let first_line = row.fact.trim().lines().next().unwrap_or_default();
    [
        mark.to_owned(),
        line(&row.subject, 100),
        line(first_line, 600),
        line(row.fix.as_deref().unwrap_or_default(), 600),
    ]
}

#[cfg(test)]
mod tests {
    use anyhow::anyhow;

    use super::*;

    const PUSH: Probe = Probe {
        subject: "branch",
        success: "pushed",
        fix: "Let Galley push.",
    };
    const OPEN: Probe = Probe {
        subject: "pull request",
        success: "opened",
        fix: "Let Galley open it.",
    };

    #[test]
    fn each_failure_has_its_fix_and_a_tools_words_stay_text() {
        let mut findings = Findings::default();
        findings.add(Diagnosis::ok("checkout", "it is there"));
        findings.judge::<()>(&PUSH, Err(anyhow!("refused | <b>\nremote: GH013")));
        findings.skip(&[&OPEN], &PUSH);
        insta::assert_snapshot!(findings.summary(), @r#"
        ### ❌ Galley's self-check found 1 problem

        |  | Probe | Result | Fix |
        | --- | --- | --- | --- |
        | ✅ | checkout | it is there |  |
        | ❌ | branch | refused \| \<b> | Let Galley push. |
        | ⚠️ | pull request | not tried | Mend "branch" first. |

        **branch**

        ```
        remote: GH013
        ```

        ---
        No model was called.
        "#);
        insta::assert_snapshot!(findings.ending().describe(), @r"
        failed: The check found 1 problem. The step's summary has a fix for each.
        - branch
        ");
    }

    #[test]
    fn a_warning_does_not_fail_the_check() {
        let mut findings = Findings::default();
        findings.add(Diagnosis::warning("label", "it is missing", "Create it."));
        assert_eq!(findings.ending().outcome, Outcome::Checked);
    }
}
