//! Which files a job may read and write.
//!
//! A job reads only what it is given ([`grants`]). A folder that is given may still hold something that is
//! [`withheld`]; the nearest of the two decides. The kernel enforces the result ([`limits`]), and [`refusals`] tells
//! the user what was missing.

pub mod grants;
pub mod limits;
pub mod refusals;
#[cfg(test)]
mod tests;
pub mod withheld;
