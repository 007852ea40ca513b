//! Commits that GitHub makes and signs.

use crate::support::*;

/// Two attempts, with an executable and a link.
#[track_caller]
fn expect_signed(story: Story) -> Story {
    let story = story
        .executor([
            Attempt::honest().sh("chmod +x check.sh; ln -s src link"),
            Attempt::with_news(),
        ])
        .supervisor([
            Verdict::revise(Finding::new("No news")),
            Verdict::accept().resolves("F1"),
        ]);
    story.label().expect("accepted");
    let log = story
        .remote
        .git(&["log", "--format=raw", &format!("main..{BRANCH}")]);
    assert_eq!(
        (
            log.matches("\ngpgsig ").count(),
            story.remote.commits(BRANCH),
            story.pull().reviews.len()
        ),
        (2, 2, 2)
    );
    let checked = &story.state()["record"]["attempts"][1]["tree"];
    assert_eq!(
        *checked,
        story
            .remote
            .git(&["rev-parse", &format!("{BRANCH}^{{tree}}")])
    );
    story
        .remote
        .git(&["ls-tree", "--format=%(objectmode) %(path)", BRANCH])
        .has("100755 check.sh\n120000 link");
    story
}

#[test]
fn branch_protection_on_the_base_gets_signed_commits() {
    expect_signed(Story::new().given(|github| github.protects_main = true));
}

#[test]
fn the_profile_can_ask_for_signed_commits() {
    expect_signed(
        Story::new()
            .without_waiting()
            .full_clone()
            .environment("pr", "{signed_commits: true}"),
    );
}

#[test]
fn a_push_that_is_refused_as_unsigned_is_made_again_without_another_review() {
    expect_signed(Story::new().given(|github| github.refuses_unsigned = true));
}
