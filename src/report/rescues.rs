//! The words for old tests and checks that still pass, but have lost their teeth.

use crate::task::{Rescue, Weakening};
use crate::text::{count, one_line};

const MAX_NAMED: usize = 10;
const ASSERTION_BYTES: usize = 200;

pub fn rescue(rescue: &Rescue) -> String {
    let mut failures = Vec::new();
    for rescued in &rescue.rescued {
        failures.push(match rescued.tests.len() {
            0 => format!("the check `{}` fails", rescued.check),
            total => format!(
                "the check `{}` fails {}: {}",
                rescued.check,
                count(total, "old test"),
                list(rescued.tests.iter().map(|test| test.as_str()))
            ),
        });
    }
    format!(
        "The change edits {}, and with that put back {}",
        list(rescue.paths.iter().map(String::as_str)),
        failures.join("; ")
    )
}

pub fn rescue_output(rescue: &Rescue) -> Option<String> {
    let output = rescue.rescued.first()?.output.trim_end();
    (!output.is_empty()).then(|| output.to_owned())
}

pub fn weakenings(weakenings: &[Weakening]) -> String {
    let names = weakenings.iter().map(name);
    format!("Old tests now check less than they did: {}", list(names))
}

pub fn weakenings_output(weakenings: &[Weakening]) -> String {
    let mut lines = Vec::new();
    for weakening in weakenings.iter().take(MAX_NAMED) {
        let name = name(weakening);
        if weakening.lost.is_empty() {
            lines.push(format!("{name} can now end early, or swallow a failure"));
        }
        for lost in weakening.lost.iter().take(MAX_NAMED) {
            lines.push(format!(
                "{name} no longer has: {}",
                one_line(lost, ASSERTION_BYTES)
            ));
        }
    }
    lines.join("\n")
}

fn name(weakening: &Weakening) -> &str {
    if weakening.name.is_empty() {
        &weakening.path
    } else {
        &weakening.name
    }
}

fn list<'a>(names: impl ExactSizeIterator<Item = &'a str>) -> String {
    let more = if names.len() > MAX_NAMED {
        " and more"
    } else {
        ""
    };
    let named: Vec<_> = names
        .take(MAX_NAMED)
        .map(|name| format!("`{name}`"))
        .collect();
    named.join(", ") + more
}

#[cfg(test)]
mod tests {
    use insta::assert_snapshot;

    use super::*;
    use crate::lang::TestName;
    use crate::task::Rescued;

    #[test]
    fn a_rescue_names_the_edit_and_what_fails_without_it() {
        let words = rescue(&Rescue {
            subject: "a.txt".into(),
            paths: vec!["a.txt".into()],
            rescued: vec![
                Rescued::new("tests", &[&TestName::from_flat("test_a")], ""),
                Rescued::new("lint", &[], ""),
            ],
        });
        assert_snapshot!(words, @"The change edits `a.txt`, and with that put back the check `tests` fails 1 old test: `test_a`; the check `lint` fails");
    }
}
