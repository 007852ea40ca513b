//! The files of one run: the checkout, a git directory of Galley's own, and throwaway folders.
//!
//! Galley never runs git on a `.git` that an agent could write, so planted hooks, filters and settings do nothing.

mod acl;
mod baseline;
mod blobs;
mod borrowed;
mod bounded_diff;
mod census;
mod check_output;
mod diff;
mod diff_room;
mod directory;
mod disk;
mod entries;
mod files;
mod filters;
mod git;
mod git_view;
mod history;
mod index_file;
#[cfg(target_os = "linux")]
mod inotify;
mod layers;
mod layout;
mod lfs;
mod objects;
mod pointer;
mod private_files;
mod reads;
mod real_git;
mod redacted;
mod refusal;
mod remote;
mod repository;
mod run_files;
mod scan;
mod scratch;
mod selection;
mod set_up_edits;
mod snapshot;
mod splice;
mod staged;
mod submodules;
mod sudo;
mod tool_folders;
mod tracked;
mod trees;
mod users_repository;
mod watch;
mod work_tree;

pub use baseline::Layer;
pub use bounded_diff::REVIEW_DIFF_BYTES;
pub use census::{Census, Written};
pub use diff::{DiffLine, Side, View};
pub use disk::change_owner;
pub use filters::Unfiltered;
pub use git::{Author, Git};
pub use reads::Entries;
pub use refusal::TransferError;
pub use remote::Remote;
pub use repository::Repository;
pub use run_files::{Capture, Workspace};
pub use scan::SecretInFile;
pub use splice::Edit;
pub use sudo::undo_sudo;
pub use watch::Watch;
