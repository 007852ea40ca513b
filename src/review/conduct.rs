//! The `behaviors` gate: the quality profile's assertions, judged on the executor's turns.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Failure, Gate};
use crate::ids::TreeId;
use crate::trace::{Assertion, Event, Observed, Tally};

/// How the executor's last finished turn stands with the rules. It outlives the traces, which are not saved.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Behaviors {
    /// What that turn left.
    pub tree: Option<TreeId>,
    /// By statement.
    tallies: BTreeMap<String, Tally>,
    pub failures: Vec<Failure>,
}

impl Behaviors {
    /// `meanwhile` names the files that changed between the last finished turn and this one, as a turn that was cut
    /// off or a merge changes them. They can make a call due, but are nobody's offence.
    pub fn judge(
        &mut self,
        rules: &[Assertion],
        meanwhile: Vec<String>,
        turn: &Observed,
        tree: TreeId,
    ) {
        let meanwhile = Observed {
            events: Vec::from_iter(Event::unreported_edit(meanwhile)),
            ..Observed::default()
        };
        let failure = |rule: &Assertion| {
            let tally = self.tallies.entry(rule.statement.clone()).or_default();
            rule.check_after(tally, &meanwhile);
            let breach = rule.check_after(tally, turn)?;
            let message = format!(
                "This rule is not met: {} {}",
                breach.assertion, breach.problem
            );
            let output = Some(breach.excerpt.join("\n")).filter(|excerpt| !excerpt.is_empty());
            Some(Failure {
                output,
                ..Failure::new(Gate::Behaviors, message)
            })
        };
        (self.failures, self.tree) = (rules.iter().filter_map(failure).collect(), Some(tree));
    }
}
