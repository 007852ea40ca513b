//! The `proof` gate: a criterion rests on a test that fails on the base and passes with the change.
//!
//! # A worked example
//!
//! The change adds `cut` to `kit/slug.py`, and this file of tests:
//!
//! ```python
//! from kit.slug import cut, slug
//!
//! def test_cut():
//!     assert cut("abc") == "ab"
//!
//! def test_gaps():
//!     assert slug("a b") == "a-b"
//! ```
//!
//! The executor names `test_cut` for the criterion AC1, and `test_gaps` for AC2. Then [`gate`] takes these steps:
//!
//! 1. **Find the named tests** ([`named_tests`]). The report of the change's run has them as
//!    `tests/test_cut.py::test_cut` and `tests/test_cut.py::test_gaps`.
//! 2. **Pick the candidates.** Both pass with the change, so either is proof if it fails on the base.
//! 3. **Run them on the base** ([`on_base`]), with all of the change's tests and none of its source. The import of `cut`
//!    fails there, so neither test loads.
//! 4. **Tell the collateral load failures** ([`new_tests`]). `test_cut` names `cut`, which the change declares, so it
//!    could never load on the base. `test_gaps` names nothing new. It failed only through its file.
//! 5. **Run those alone.** `test_gaps` is cut out of its file, with `from kit.slug import slug`, and passes on the base.
//! 6. **Look for hollow proof** ([`hollow`]). `test_cut` is run on the base with a `cut` that does nothing, and fails.
//!    Had it only called `cut`, or mocked it, it would pass there, and be no proof.
//! 7. **Judge** ([`rules`]). AC1 has proof, of the weaker kind "does not load". AC2 has none, since its only test passes
//!    without the change. That fails the gate, unless the executor has said why there can be no test. Then it is a waiver.

mod doubts;
mod gate;
mod hollow;
mod named_tests;
mod new_tests;
mod on_base;
mod proved;
mod requirement;
mod rules;

pub use gate::run;
pub use named_tests::NamedTests;
pub use proved::Proved;
pub use requirement::{ProofRequirement, TestChoice, WHOLE_CHANGE};
