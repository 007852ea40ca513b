//! The retrospective's two needs: what was said on a pull request, and a pull request that is no task's.

use anyhow::Result;
use serde_json::{Value, json};

use super::pull::Pull;
use super::read::{default_of, nodes, open_pull};
use super::trust::person;
use super::{GitHub, needs};
use crate::contract::visible_text;
use crate::report::MARKER_START;

const REMARKS: &str = "query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) {
    base: defaultBranchRef { name target { oid } }
    pullRequest(number: $number) {
      viewerDidAuthor body author { __typename login }
      reviews(last: 100) { nodes { viewerDidAuthor body author { __typename login } } }
      comments(last: 100) { nodes { viewerDidAuthor body author { __typename login } } }
    }
  }
}";

impl GitHub {
    /// What writers and Galley itself wrote on a pull request, each as `by` and `text`. Nobody else is heard.
    pub async fn remarks(&mut self, pull: u64) -> Result<Vec<Value>> {
        let read = tokio::try_join!(
            self.api.query(REMARKS, json!({"number": pull})),
            self.api.threads(pull)
        );
        let (repository, threads) =
            read.map_err(needs("read the pull request", "pull-requests"))?;
        self.default = default_of(&repository);
        let pull = &repository["pullRequest"];
        let general = [pull]
            .into_iter()
            .chain(nodes(&pull["reviews"]))
            .chain(nodes(&pull["comments"]))
            .map(|post| (post, None));
        let inline = threads
            .iter()
            .flat_map(|it| nodes(&it["comments"]).map(|post| (post, it["path"].as_str())));
        let mut remarks = Vec::new();
        for (post, path) in general.chain(inline) {
            let (body, author) = (
                post["body"].as_str().unwrap_or_default(),
                person(&post["author"]),
            );
            // With a personal token, the viewer is a maintainer too.
            let by = match post["viewerDidAuthor"] == true
                && (author.is_none() || body.starts_with(MARKER_START))
            {
                true => "Galley",
                false if self.all_write(author.map(|login| vec![login])).await? => "A maintainer",
                false => continue,
            };
            let (text, place) = (
                visible_text(body),
                path.map(|path| format!("On {path}: ")).unwrap_or_default(),
            );
            remarks.extend(
                (!text.trim().is_empty()).then(|| json!({"by": by, "text": place + text.trim()})),
            );
        }
        Ok(remarks)
    }

    /// Opens a pull request from `branch` into `base`.
    pub async fn propose(&self, [base, branch]: [&str; 2], title: &str, body: &str) -> Result<u64> {
        let find = async || Ok(open_pull(&self.api.branches(base, branch).await?));
        let pull = json!({"title": title, "body": body, "head": branch, "base": base});
        let opened: Result<Pull> = self.api.client.create("/pulls", pull, find).await;
        Ok(opened
            .map_err(needs("open the pull request", "pull-requests"))?
            .number)
    }
}
