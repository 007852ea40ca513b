//! Brings what the issue points at into the contract.

use anyhow::{Result, bail, ensure};
use imagesize::ImageType;

use super::Engine;
use crate::agent::Image;
use crate::contract::{Attachments, MAX_IMAGES, MAX_LINKED_BYTES};
use crate::forge::Forge;
use crate::text::{clip, one_line};

/// Anthropic refuses a whole request over one image with a longer side.
const MAX_SIDE: usize = 8000;
const MAX_READ_BYTES: usize = 1 << 20;

impl Engine<'_> {
    /// The first run decides what is attached. Images are too large for the state, so later ones fetch them again.
    pub(super) async fn attach(&mut self, forge: &impl Forge) -> Result<()> {
        let (task, frozen) = (
            self.record.contract.task.clone(),
            self.record.attachments.clone(),
        );
        let links = task.links();
        let mut attachments = frozen.clone().unwrap_or_default();
        if frozen.is_none() && !links.is_empty() {
            let (repository, base) = (&self.workspace.repository, &self.record.origin.base.tree);
            let paths = repository.paths(base).await?;
            let linked = task.linked_files(forge.remote().url.trim_end_matches(".git"), &paths);
            let files = repository
                .read(base, linked.into_iter(), MAX_READ_BYTES)
                .await?
                .into_iter();
            let texts = files.filter(|(_, text)| !text.contains('\0'));
            attachments.files = texts
                .map(|(path, text)| (path, clip(&text, MAX_LINKED_BYTES).into()))
                .collect();
        }
        let is_wanted = |link: &&str| {
            forge.hosts_image(link)
                && frozen
                    .as_ref()
                    .is_none_or(|it| it.images.contains_key(*link))
        };
        for (index, link) in links.into_iter().filter(is_wanted).enumerate() {
            match self.fetch_image(forge, link, index, &mut attachments).await {
                Ok(image) => self.images.push(image),
                Err(error) => {
                    let note = format!(
                        "Agents do not see the attachment {}: {error}.",
                        one_line(link, 200)
                    );
                    let notes = &mut self.record.contract.standards.notes;
                    notes.extend((!notes.contains(&note)).then_some(note));
                }
            }
        }
        self.record.attachments = Some(attachments);
        Ok(())
    }

    async fn fetch_image(
        &self,
        forge: &impl Forge,
        link: &str,
        index: usize,
        attachments: &mut Attachments,
    ) -> Result<Image> {
        ensure!(index < MAX_IMAGES, "only the first {MAX_IMAGES} are used");
        let bytes = forge.image(link).await?;
        let format = match imagesize::image_type(&bytes) {
            Ok(ImageType::Png) => "png",
            Ok(ImageType::Jpeg) => "jpeg",
            Ok(ImageType::Gif) => "gif",
            Ok(ImageType::Webp) => "webp",
            _ => bail!("it is no PNG, JPEG, GIF or WebP image"),
        };
        let size = imagesize::blob_size(&bytes)?;
        ensure!(
            size.width.max(size.height) <= MAX_SIDE,
            "a side of it is over {MAX_SIDE} pixels"
        );
        let id = self.workspace.repository.store(&bytes).await?.id;
        ensure!(
            *attachments.images.entry(link.into()).or_insert(id.clone()) == id,
            "it has changed since the work began"
        );
        let path = self
            .workspace
            .agent_folder("image")?
            .join(format!("image-{}.{format}", index + 1));
        std::fs::write(&path, bytes)?;
        Ok(Image { path, format })
    }
}
