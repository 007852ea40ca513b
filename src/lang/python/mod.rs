//! Python, with pytest.

mod grammar;
mod language;
mod project;

pub use language::Python;
