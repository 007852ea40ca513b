//! Picks the reader for a report's format.

use std::io::BufRead;
use std::path::Path;

use anyhow::Result;

use super::{ctest, deno, events, go, jest, junit, libtest, tap, trx};
use crate::lang::names::suite::Suite;
use crate::lang::project::ReportFormat;

/// Reads one report. Where a format holds absolute paths, names are made relative to the checkout at `root`.
pub fn read_report(format: ReportFormat, input: impl BufRead, root: &Path) -> Result<Suite> {
    match format {
        ReportFormat::Auto => events::read(input, root),
        ReportFormat::Ctest => ctest::read(input, root),
        ReportFormat::Deno => deno::read(input, root),
        ReportFormat::Trx => trx::read(input, root),
        ReportFormat::Junit => junit::read(input, root),
        ReportFormat::Libtest => libtest::read(input),
        ReportFormat::Go => go::read(input),
        ReportFormat::Tap => tap::read(input, root),
        ReportFormat::Jest => jest::read(input, root),
    }
}
