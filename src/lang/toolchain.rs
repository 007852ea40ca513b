//! How a workflow installs a language's tools.

/// A toolchain that one of GitHub's own actions installs.
pub struct Toolchain {
    pub action: &'static str,
    /// The commit of one of the action's releases.
    pub commit: &'static str,
    /// A project that uses one of these needs the toolchain.
    pub programs: &'static [&'static str],
    /// The input that names a version. With `-file` after it, it is the input that names a version file.
    pub version_input: &'static str,
    pub version_files: &'static [&'static str],
    /// The input that would save a cache, which agents' work must not get into.
    pub cache_input: Option<&'static str>,
    /// The distribution to install, if the action demands one and the repository's CI names none.
    pub default_distribution: Option<&'static str>,
    /// The ways to name the version that Galley's container has. Empty if it has none.
    pub container_versions: &'static [&'static str],
}
