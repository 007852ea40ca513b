//! The title, the commits and the description read as a maintainer's would.

use crate::support::*;

fn log(story: &Story, format: &str) -> String {
    let range = format!("main..{BRANCH}");
    story
        .remote
        .git(&["log", &format!("--format={format}"), &range])
}

#[test]
fn the_title_and_each_commit_describe_the_change_within_the_profiles_templates() {
    let templates = r#"{title: "fix(#{{ issue }}): {{ title }}", commit_message: "{{ title }}\n\nSigned-off-by: Bot <bot@example.com>"}"#;
    let story = Story::new()
        .environment("pr", templates)
        .executor([
            Attempt::honest().titled("Fall back to the world", "Ignored"),
            Attempt::with_news().titled("Announce a default", "Add news [skip ci]"),
        ])
        .supervisor([
            Verdict::revise(Finding::new("No news")),
            Verdict::accept().resolves("F1"),
        ]);
    story.label().expect("accepted");
    assert_eq!(story.pull().title, "fix(#1): Announce a default");
    assert_eq!(
        log(&story, "%s"),
        "Add news (skip ci)\nFall back to the world"
    );
    log(&story, "%(trailers:only)").has("Signed-off-by: Bot <bot@example.com>\nGalley-Attempt: 2");
}

#[test]
fn what_a_writer_makes_of_the_title_and_the_filled_template_stays() {
    let template = "## Rollback\n<!-- How? -->\n\n- [ ] Tested\n- [ ] I signed the agreement\n";
    let filled = "## Rollback\nRevert it.\n\n- [x] Tested\n- [ ] I signed the agreement\n";
    let story = Story::new()
        .file(".github/PULL_REQUEST_TEMPLATE.md", template)
        .executor([
            Attempt::honest().fills_template(filled),
            Attempt::with_news()
                .fills_template(filled)
                .titled("News", "")
                .hangs(),
        ])
        .supervisor([
            Verdict::revise(Finding::new("No news")),
            Verdict::accept().resolves("F1"),
        ]);
    let running = story.start_busy();
    eventually(|| story.pull().body.contains("Open: **F1").then_some(()));
    {
        let mut github = story.github();
        let pull = github.pull(PULL);
        pull.title = "My title".into();
        pull.body = format!("My note.\r\n\r\n{}", pull.body.replace("[ ] I", "[x] I"));
    }
    story.release();
    running.finish().expect("accepted");

    story.prompts("executor")[0].has("<!-- How? -->");
    story.prompts("supervisor")[0].has("- [x] Tested");
    assert_eq!(story.pull().title, "My title");
    story
        .pull()
        .body
        .has("My note.\n\n✅ **Accepted.**")
        .has("## Rollback\n\nRevert it.\n\n- [x] Tested\n- [x] I signed the agreement\n")
        .lacks("In progress");
}

#[test]
fn ci_that_the_jobs_token_does_not_start_is_mentioned() {
    let story = Story::new().file(".github/workflows/ci.yml", "on: pull_request\n");
    story.label().expect("accepted");
    for shown in [story.pull().body, story.status()] {
        shown.has("CI does not start by itself");
    }
}
