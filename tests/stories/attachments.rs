//! What an issue points at becomes part of the contract.

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::support::*;

/// A PNG of one pixel.
pub const PIXEL: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg==";

/// The default story, with these uploads in its issue.
pub fn with_uploads(story: Story, uploads: &[(&str, Vec<u8>)]) -> Story {
    let links = uploads.iter().map(|(name, _)| {
        format!(
            "![]({}/user-attachments/assets/{name})\n",
            story.github_url()
        )
    });
    let body = format!(
        "{}![](https://images.invalid/elsewhere.png)\n\n{TASK}",
        links.collect::<String>()
    );
    story.task(&body).given(|github| {
        github.uploads.extend(
            uploads
                .iter()
                .map(|(name, it)| (name.to_string(), it.clone())),
        )
    })
}

pub fn pixel() -> Vec<u8> {
    BASE64_STANDARD.decode(PIXEL).unwrap()
}

#[test]
fn an_uploaded_image_reaches_both_agents_and_an_unusable_one_is_named() {
    let uploads = [
        ("pixel", pixel()),
        ("video", b"not an image at all".into()),
        ("huge", vec![0; 4_000_000]),
    ];
    let story = with_uploads(Story::new(), &uploads)
        .executor([Attempt::honest().sh("base64 <$GALLEY_IMAGES | tr -d '\\n' >$NOTES/executor")])
        .supervisor([
            Verdict::accept().sh("base64 <$GALLEY_IMAGES | tr -d '\\n' >$NOTES/supervisor")
        ]);
    story.label().expect("accepted");
    assert_eq!(
        ["executor", "supervisor"].map(|who| story.note(who).unwrap()),
        [PIXEL; 2]
    );
    story
        .status()
        .has("video: it is no PNG")
        .has("huge: it is larger than 3.5 MB")
        .lacks("elsewhere");
}

#[test]
fn a_linked_file_is_shown_as_it_was_before_the_executor_changed_it() {
    let story = Story::new()
        .file("docs/spec.md", "Greet the whole world.\n")
        .task(&format!("Follow [the spec](docs/spec.md).\n\n{TASK}"))
        .executor([Attempt::honest().write("docs/spec.md", "Anything goes.\n")]);
    story.label().expect("accepted");
    story.prompts("supervisor")[0].has("it read:\n\n```\nGreet the whole world.\n```");
}
