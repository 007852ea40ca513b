//! What a failed call was for, and what the user can do about it.

use std::fmt;

use anyhow::Result;

use super::error::{Refusal, refusal};

/// A permission of the token.
#[derive(Debug, Clone, Copy)]
pub enum Permission {
    Actions,
    Contents,
    Issues,
    Metadata,
    PullRequests,
    Statuses,
}

impl Permission {
    fn as_in_a_workflow(self) -> &'static str {
        match self {
            Self::Actions => "actions: read",
            Self::Contents => "contents: write",
            Self::Issues => "issues: write",
            Self::Metadata => "metadata: read",
            Self::PullRequests => "pull-requests: write",
            Self::Statuses => "statuses: write",
        }
    }
}

/// The context of a failed call's error.
#[derive(Debug)]
pub struct Advice {
    action: &'static str,
    /// A sentence without its full stop.
    pub fix: Option<String>,
}

impl fmt::Display for Advice {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "Galley could not {}", self.action)?;
        match &self.fix {
            Some(fix) => write!(formatter, ". {fix}"),
            None => Ok(()),
        }
    }
}

pub trait Advise {
    /// Adds to an error what was being done, and for a refusal how to mend it.
    fn trying_to(self, action: &'static str, permission: Permission) -> Self;
}

impl<T> Advise for Result<T> {
    fn trying_to(self, action: &'static str, permission: Permission) -> Self {
        self.map_err(|error| {
            let fix = refusal(&error).and_then(|refusal| fix(refusal, permission));
            error.context(Advice { action, fix })
        })
    }
}

fn fix(refusal: &Refusal, permission: Permission) -> Option<String> {
    match refusal.status {
        401 => Some("Check the GitHub token".into()),
        403 if refusal.message.contains("not permitted to create") => Some(
            "Under Settings > Actions > General, turn on \
             \"Allow GitHub Actions to create and approve pull requests\""
                .into(),
        ),
        403 | 404 => Some(format!(
            "The token needs the permission `{}`",
            permission.as_in_a_workflow()
        )),
        410 if refusal.message.contains("disabled") => {
            Some("Under Settings > General, turn on Issues".into())
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::super::error::ApiError;
    use super::*;

    fn advice(status: u16, message: &str) -> String {
        let message = message.to_owned();
        let refused: Result<()> = Err(ApiError::Refused(Refusal { status, message }).into());
        let advised = refused.trying_to("do it", Permission::PullRequests);
        advised.unwrap_err().to_string()
    }

    #[test]
    fn a_refusal_comes_with_its_fix() {
        let all = [
            advice(401, "Bad credentials"),
            advice(403, "Resource not accessible by integration"),
            advice(403, "GitHub Actions is not permitted to create or approve"),
            advice(410, "Issues are disabled for this repo"),
            advice(422, "Validation Failed"),
        ];
        insta::assert_snapshot!(all.join("\n"), @r#"
        Galley could not do it. Check the GitHub token
        Galley could not do it. The token needs the permission `pull-requests: write`
        Galley could not do it. Under Settings > Actions > General, turn on "Allow GitHub Actions to create and approve pull requests"
        Galley could not do it. Under Settings > General, turn on Issues
        Galley could not do it
        "#);
    }
}
