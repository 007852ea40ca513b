//! A change's own code writes the test reports.

#![no_main]

use std::path::Path;

use galley::lang::{ReportFormat, read_report};

const FORMATS: [ReportFormat; 9] = [
    ReportFormat::Auto,
    ReportFormat::Ctest,
    ReportFormat::Deno,
    ReportFormat::Go,
    ReportFormat::Jest,
    ReportFormat::Junit,
    ReportFormat::Libtest,
    ReportFormat::Tap,
    ReportFormat::Trx,
];

libfuzzer_sys::fuzz_target!(|report: &[u8]| {
    for format in FORMATS {
        let _ = read_report(format, report, Path::new("/checkout"));
    }
});
