//! Tests' names and results, and the ways in which people and agents spell those names.

pub mod counterparts;
pub mod random;
pub mod spelling;
pub mod suite;
pub mod test_name;
#[cfg(test)]
mod tests;
