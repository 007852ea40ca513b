//! Brings what the issue points at into the contract: files of the repository, and uploads.

use anyhow::{Result, bail, ensure};
use imagesize::ImageType;

use crate::agent::Image;
use crate::contract::{Attachments, MAX_LINKED_BYTES, MAX_UPLOADS, UploadKind};
use crate::forge::Forge;
use crate::secrets::Secrets;
use crate::task::{Event, Record};
use crate::text::{clip, one_line, without_invisible};
use crate::workspace::{Repository, Workspace};

/// Anthropic refuses a whole request over one image with a longer side.
const MAX_SIDE: usize = 8000;
const MAX_READ_BYTES: usize = 1 << 20;

/// Fetches the attachments. The first run decides what they are. Images are too large for the state, so later runs
/// fetch the same ones again.
pub async fn fetch(
    record: &Record,
    forge: &impl Forge,
    workspace: &Workspace,
) -> Result<(Event, Vec<Image>)> {
    let mut links = record.contract.task.links();
    let mut attachments = match &record.attachments {
        Some(frozen) => {
            links.retain(|link| frozen.images.contains_key(*link));
            frozen.clone()
        }
        None if links.is_empty() => Attachments::default(),
        None => linked_files(record, forge, &workspace.repository).await?,
    };

    let mut images = Vec::new();
    let mut notes = Vec::new();
    for kind in [UploadKind::Image, UploadKind::File] {
        let of_kind = links
            .iter()
            .filter(|link| forge.upload_kind(link) == Some(kind));
        for (index, &link) in of_kind.enumerate() {
            let fetched = async {
                ensure!(index < MAX_UPLOADS, "only the first {MAX_UPLOADS} are used");
                let bytes = forge.upload(link).await?;
                if kind == UploadKind::Image {
                    images
                        .push(keep_image(workspace, link, &bytes, index, &mut attachments).await?);
                } else {
                    attachments.texts.insert(link.into(), text_of(&bytes)?);
                }
                Ok(())
            };
            if let Err(error) = fetched.await {
                let link = one_line(link, 200);
                notes.push(format!("Agents do not see the attachment {link}: {error}."));
            }
        }
    }
    Ok((Event::Attached { attachments, notes }, images))
}

/// Both ends of an uploaded text, without secrets. Windows saves logs as UTF-16.
fn text_of(bytes: &[u8]) -> Result<String> {
    let (text, _, _) = encoding_rs::UTF_8.decode(bytes);
    let text = clip(&text, MAX_READ_BYTES);
    ensure!(!text.contains('\0'), "it is not a text file");
    let visible = without_invisible(&text);
    let redacted = Secrets::default().redact(&visible);
    Ok(clip(&redacted, MAX_LINKED_BYTES).into())
}

/// The text files of the base that the task links to.
async fn linked_files(
    record: &Record,
    forge: &impl Forge,
    repository: &Repository,
) -> Result<Attachments> {
    let base = &record.origin.base.tree;
    let paths = repository.paths(base).await?;
    let web_url = forge.remote().url.trim_end_matches(".git");
    let linked = record.contract.task.linked_files(web_url, &paths);
    let files = repository
        .read(base, linked.into_iter(), MAX_READ_BYTES)
        .await?;
    let texts = files.into_iter().filter(|(_, text)| !text.contains('\0'));
    Ok(Attachments {
        files: texts
            .map(|(path, text)| (path, clip(&text, MAX_LINKED_BYTES).into()))
            .collect(),
        ..Attachments::default()
    })
}

async fn keep_image(
    workspace: &Workspace,
    link: &str,
    bytes: &[u8],
    index: usize,
    attachments: &mut Attachments,
) -> Result<Image> {
    let format = match imagesize::image_type(bytes) {
        Ok(ImageType::Png) => "png",
        Ok(ImageType::Jpeg) => "jpeg",
        Ok(ImageType::Gif) => "gif",
        Ok(ImageType::Webp) => "webp",
        _ => bail!("it is no PNG, JPEG, GIF or WebP image"),
    };
    let size = imagesize::blob_size(bytes)?;
    ensure!(
        size.width.max(size.height) <= MAX_SIDE,
        "a side of it is over {MAX_SIDE} pixels"
    );

    let id = workspace.repository.store(bytes).await?.id;
    let first_id = attachments.images.entry(link.into()).or_insert(id.clone());
    ensure!(*first_id == id, "it has changed since the work began");

    let path = workspace
        .agent_folder("image")?
        .join(format!("image-{}.{format}", index + 1));
    std::fs::write(&path, bytes)?;
    Ok(Image { path, format })
}
