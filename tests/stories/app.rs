//! Galley as a GitHub App.

use std::time::Duration;

use serde_json::json;

use crate::support::*;

fn signed_in_as(app: App) -> Story {
    Story::new()
        .input("github_token", "")
        .input("app_id", App::ID)
        .input("app_private_key", &app.private_key)
        .given(|github| github.app = Some(app))
}

#[test]
fn the_apps_token_is_narrowed_and_revoked() {
    let story = signed_in_as(App::new());
    story
        .label()
        .expect("accepted")
        .everything()
        .lacks("dummy-app-token");
    assert_eq!(
        story.remote.git(&["log", "-1", "--format=%an", BRANCH]),
        "acme-bot[bot]"
    );

    let grants = story.github().app.take().unwrap().grants;
    let permissions = json!({
        "contents": "write", "issues": "write", "pull_requests": "write", "statuses": "write", "actions": "read",
    });
    assert_eq!(
        grants[0].request,
        json!({"repositories": ["greeter"], "permissions": permissions})
    );
    assert!(grants.len() == 1 && grants[0].is_revoked);
}

#[test]
fn a_run_outlasts_the_apps_token() {
    let mut app = App::new();
    app.token_lifetime = Duration::from_secs(120);
    let story = signed_in_as(app)
        .without_waiting()
        .executor([Attempt::honest().hangs()]);
    let running = story.start_busy();
    // A third is asked for only once the second is in use.
    eventually(|| {
        let mut github = story.github();
        let grants = &mut github.app.as_mut().unwrap().grants;
        (grants.len() > 2).then(|| grants[0].expires = jiff::Timestamp::UNIX_EPOCH)
    });
    story.release();
    running.finish().expect("accepted");
    let grants = story.github().app.take().unwrap().grants;
    assert!(grants[1].is_revoked && grants[2].is_revoked);
}

#[test]
fn an_app_that_cannot_do_the_work_says_why_before_any_of_it() {
    let mut limited = App::new();
    limited.permissions["statuses"] = "read".into();
    let cases = [
        (signed_in_as(limited), "`statuses: write`"),
        (
            signed_in_as(App::new()).input("app_id", "1"),
            "Check `app_id`",
        ),
        (
            signed_in_as(App::new()).input("app_private_key", "hunter2"),
            "is not a private key",
        ),
    ];
    for (story, fix) in cases {
        let story = story.executor([]);
        story.label().expect("failed").log.has(fix);
        assert_eq!(story.github().writes(), []);
    }
}
