//! Rust, Go and Java, whose build tools fetch the dependencies and run the tests.

use super::{Project, check, first_of, report, step};
use crate::contract::{Check, Files, ReportFormat};

pub fn cargo(files: &Files) -> Option<Project> {
    let source = first_of(files, &["Cargo.toml"])?;
    let locked = if files.has("Cargo.lock") {
        " --locked"
    } else {
        ""
    };
    let test = format!("cargo test --workspace --no-fail-fast{locked}");
    let test = check(
        "cargo-test",
        vec![test],
        report(ReportFormat::Libtest, None),
    );
    Some(fetch_and_test(source, format!("cargo fetch{locked}"), test))
}

pub fn go(files: &Files) -> Option<Project> {
    let source = first_of(files, &["go.work", "go.mod"])?;
    // `./...` stops at the border of a module.
    let packages = if source == "go.work" {
        "$(go list -m -f '{{.Path}}/...')"
    } else {
        "./..."
    };
    // Without `-count`, a rerun would repeat the cached result.
    let test = check(
        "go-test",
        vec![format!("go test -json -count=1 {packages}")],
        report(ReportFormat::Go, None),
    );
    Some(fetch_and_test(source, "go mod download".into(), test))
}

pub fn maven(files: &Files) -> Option<Project> {
    let source = first_of(files, &["pom.xml"])?;
    let mvn = wrapper_or(files, "mvnw", "mvn");
    let reports = report(
        ReportFormat::Junit,
        Some("**/target/surefire-reports/TEST-*.xml"),
    );
    let test = check("maven-test", vec![format!("{mvn} -B -fae test")], reports);
    // Modules that depend on each other cannot be resolved before they are built, which is no fault.
    Some(fetch_and_test(
        source,
        format!("{mvn} -B -q --fail-never dependency:go-offline"),
        test,
    ))
}

pub fn gradle(files: &Files) -> Option<Project> {
    let source = first_of(
        files,
        &[
            "build.gradle.kts",
            "build.gradle",
            "settings.gradle.kts",
            "settings.gradle",
        ],
    )?;
    let gradle = wrapper_or(files, "gradlew", "gradle");
    let reports = report(
        ReportFormat::Junit,
        Some("**/build/test-results/**/TEST-*.xml"),
    );
    let test = check(
        "gradle-test",
        vec![format!("{gradle} --no-daemon --continue test")],
        reports,
    );
    Some(fetch_and_test(
        source,
        format!("{gradle} --no-daemon --quiet dependencies"),
        test,
    ))
}

/// A wrapper goes through `sh`, since one committed from Windows is not executable.
fn wrapper_or(files: &Files, wrapper: &str, program: &str) -> String {
    if files.has(wrapper) {
        format!("sh ./{wrapper}")
    } else {
        program.to_owned()
    }
}

fn fetch_and_test(source: &str, fetch: String, test: Check) -> Project {
    Project::new(source, vec![step(fetch, "fetch dependencies")], vec![test])
}
