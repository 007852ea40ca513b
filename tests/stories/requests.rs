//! What a writer's later request has to be proved by.

use crate::support::*;

const EXCLAIMS: &str = ". src/greet.sh\n[ \"$(greet loud)\" = \"Hello, loud!\" ]\n";

fn exclaiming() -> Attempt {
    let source =
        "greet() {\n  [ \"$1\" = loud ] && set -- 'loud!'\n  echo \"Hello, ${1:-world}\"\n}\n";
    Attempt::honest().write("src/greet.sh", source)
}

#[test]
fn a_request_that_changes_source_needs_a_test_that_the_earlier_work_fails() {
    let with_the_old_test = exclaiming().proves("R1", &["greets_the_world"]);
    let with_its_own = exclaiming()
        .write("tests/exclaims.sh", EXCLAIMS)
        .proves("R1", &["exclaims"]);
    let story = Story::new()
        .executor([Attempt::honest(), with_the_old_test, with_its_own])
        .supervisor([Verdict::accept(), Verdict::accept_request()]);
    story.label().expect("accepted");

    story.says("/galley retry Exclaim").expect("accepted");

    story.prompts("executor")[2].has("R1 has no proof: `greets_the_world` passes without");
    story.pull().body.has("| `exclaims` | **fails** | passes |");
}

#[test]
fn source_that_a_writer_pushed_meanwhile_asks_no_test_of_a_request() {
    let story = Story::new()
        .executor([Attempt::honest(), Attempt::with_news()])
        .supervisor([Verdict::accept(), Verdict::accept_request()]);
    story.label().expect("accepted");
    story.remote.commit(BRANCH, &[("src/theirs.sh", "true\n")]);

    story.says("/galley retry Add news").expect("accepted");
}
