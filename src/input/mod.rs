//! Reading what people write, in any format: YAML with line numbers, path patterns, and problems that name their fix.

pub mod paths;
pub mod problem;
pub mod yaml;

pub use paths::PathSet;
pub use problem::{InvalidInput, Problem, quoted};

/// The largest task, profile or manifest that is read. The longest issue that GitHub stores fits.
pub const MAX_FILE_BYTES: usize = 256 * 1024;
