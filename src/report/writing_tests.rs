//! What is left out, cut or folded when there is too much to say, or the same thing twice.

use serde_json::json;

use super::pull_request;
use super::tests::{attempt, judge, new_record, publish};
use crate::contract::ClaimStatus;
use crate::task::Event;

#[test]
fn every_finding_that_blocks_outlasts_long_notes() {
    let finding = |severity: &str, title: String| json!({"severity": severity, "title": title, "detail": "long ".repeat(2000)});
    let notes = (0..20).map(|number| finding("low", format!("Note {number}")));
    let faults = (0..20).map(|number| finding("high", format!("Fault {number}!")));
    let mut record = new_record();
    attempt(&mut record, json!([]));
    publish(&mut record);
    judge(&mut record, false, notes.chain(faults).collect(), &[]);
    let review = &pull_request(&record).unwrap().reviews[0];
    for number in 0..20 {
        assert!(review.body.contains(&format!("Fault {number}!")));
    }
}

#[test]
fn a_draft_that_was_given_up_says_each_thing_once() {
    let mut record = new_record();
    record.contract.loop_budget = 1;
    attempt(&mut record, json!([]));
    publish(&mut record);
    let mut blocked = record.clone();
    blocked.attempts[0].claim.as_mut().unwrap().status = ClaimStatus::Blocked;
    let body = pull_request(&blocked).unwrap().body;
    assert_eq!(body.matches("Added a default.").count(), 1, "{body}");

    let finding = json!({"severity": "high", "title": "No quotes", "detail": "It splits."});
    judge(&mut record, false, json!([finding]), &[]);
    let body = pull_request(&record).unwrap().body;
    for once in ["The budget", "No quotes", "Read it"] {
        assert_eq!(body.matches(once).count(), 1, "{once}: {body}");
    }
}

#[test]
fn a_review_that_became_a_request_keeps_its_shape() {
    let mut record = new_record();
    let request = "Two things:\n\n- Use `a  b`\n- Add news\n\ngreet.sh:3: Quote it";
    record.apply(Event::Retried {
        request: Some(request.into()),
    });
    attempt(&mut record, json!([]));
    publish(&mut record);
    let body = pull_request(&record).unwrap().body;
    assert!(body.contains(
        "| **R1** Two things: Use `a  b`; Add news; greet.sh:3: Quote it *(in full below)* |"
    ));
    assert!(body.contains(&format!("**R1**\n\n{request}\n")), "{body}");
}

#[test]
fn a_request_is_shown_by_its_own_words_and_not_by_what_it_quotes() {
    for request in [
        "> Cut inside a word?\n\nYes,\nanywhere.",
        "> Cut inside a word?\nYes, anywhere.",
        "Yes, anywhere.\n```\ncut(1)\n```",
    ] {
        let mut record = new_record();
        let request = Some(request.into());
        record.apply(Event::Retried { request });
        let body = super::status(&record, &super::Links::default()).body;
        assert!(
            body.contains("**R1** Yes, anywhere. *(in full below)*"),
            "{body}"
        );
    }
}
