//! The `behaviors` gate: the quality profile's assertions, judged on the executor's turns.

use crate::ids::TreeId;
use crate::report::{self, Audience};
use crate::task::{Behaviors, FailureCause};
use crate::trace::{Assertion, Observed, TraceEvent};

/// The standing with the `rules` after `turn`, which left `tree`.
///
/// `changed_between_turns` names the files that a merge, or a turn that was cut off, changed since the turn that
/// `earlier` is from. They can make a call due, but are nobody's offence.
pub fn judge_behaviors(
    earlier: &Behaviors,
    rules: &[Assertion],
    changed_between_turns: Vec<String>,
    turn: &Observed,
    tree: TreeId,
) -> Behaviors {
    let between_turns = Observed {
        events: Vec::from_iter(TraceEvent::unreported_edit(changed_between_turns)),
        ..Observed::default()
    };
    let mut tallies = earlier.tallies.clone();
    let mut failures = Vec::new();
    for rule in rules {
        let tally = tallies.entry(rule.statement.clone()).or_default();
        rule.check_after(tally, &between_turns);
        if let Some(breach) = rule.check_after(tally, turn) {
            failures.push(report::failure(
                &FailureCause::RuleBroken(breach),
                Audience::Agent,
            ));
        }
    }
    Behaviors {
        tree: Some(tree),
        tallies,
        failures,
    }
}
