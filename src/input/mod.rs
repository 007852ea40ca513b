//! Reading what people write, in any format: YAML with line numbers, path patterns, and problems that name their fix.

mod paths;
pub mod problem;
pub mod yaml;

pub use paths::PathSet;
pub use problem::{InvalidInput, MAX_FILE_BYTES, Problem, quoted};
