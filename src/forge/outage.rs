//! Tells an outage from a fault that will stay.

use super::github::ApiError;
use crate::workspace::TransferError;

/// Whether waiting may cure `error`.
pub fn is_transient(error: &anyhow::Error) -> bool {
    let of_api = error.downcast_ref().is_some_and(ApiError::is_transient);
    let of_git = matches!(
        error.downcast_ref(),
        Some(TransferError::Unreachable(_) | TransferError::Moved)
    );
    of_api || of_git
}
