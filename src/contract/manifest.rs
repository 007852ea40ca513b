//! The files in which each ecosystem declares and locks its dependencies.

/// Each lock file, with the manifests that it is made from.
const LOCKS: &[(&str, &[&str])] = &[
    ("Cargo.lock", &["Cargo.toml"]),
    ("package-lock.json", &["package.json"]),
    ("npm-shrinkwrap.json", &["package.json"]),
    ("pnpm-lock.yaml", &["package.json", "pnpm-workspace.yaml"]),
    ("yarn.lock", &["package.json"]),
    ("uv.lock", &["pyproject.toml"]),
    ("poetry.lock", &["pyproject.toml"]),
    ("pdm.lock", &["pyproject.toml"]),
    ("Pipfile.lock", &["Pipfile"]),
    ("go.sum", &["go.mod"]),
    ("go.work.sum", &["go.work", "go.mod"]),
    (
        "gradle.lockfile",
        &["build.gradle", "build.gradle.kts", "libs.versions.toml"],
    ),
    (
        "settings-gradle.lockfile",
        &["settings.gradle", "settings.gradle.kts"],
    ),
];

const UNLOCKED: &[&str] = &[
    "setup.py",
    "setup.cfg",
    "pom.xml",
    "gradle.properties",
    ".npmrc",
    ".yarnrc.yml",
];

/// Whether a change to `path` means that set-up must run again.
pub fn is_manifest(path: &str) -> bool {
    let (_, name) = split(path);
    is_requirements(path)
        || UNLOCKED.contains(&name)
        || LOCKS
            .iter()
            .any(|(lock, manifests)| *lock == name || manifests.contains(&name))
}

/// Whether `path` is named like one of pip's requirements files.
pub(super) fn is_requirements(path: &str) -> bool {
    let (folder, name) = split(path);
    name.ends_with(".txt") && (name.contains("requirements") || folder.ends_with("requirements/"))
}

/// The names of the manifests behind the lock file called `name`; none for any other file.
pub(super) fn locked_by(name: &str) -> &'static [&'static str] {
    LOCKS
        .iter()
        .find(|(lock, _)| *lock == name)
        .map_or(&[], |(_, manifests)| manifests)
}

/// The folder, with its slash, and the file name.
pub(super) fn split(path: &str) -> (&str, &str) {
    path.split_at(path.rfind('/').map_or(0, |slash| slash + 1))
}
