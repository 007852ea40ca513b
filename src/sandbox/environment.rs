//! The allow-list: which of Galley's variables a job sees.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::places::Places;

/// Variables that name a toolchain's folder.
const TOOLCHAINS: &str = "ANDROID_HOME ASDF_DATA_DIR CONDA_PREFIX DOTNET_ROOT GOROOT JAVA_HOME MAVEN_HOME \
    MISE_DATA_DIR NVM_DIR PYENV_ROOT RBENV_ROOT RUSTUP_HOME UV_PYTHON_INSTALL_DIR VIRTUAL_ENV VOLTA_HOME";
const SETTINGS: &str = "CI LANG LANGUAGE LC_ALL LC_COLLATE LC_CTYPE LC_MESSAGES LC_MONETARY LC_NUMERIC LC_TIME TZ \
    SHELL USER LOGNAME CHROME_BIN CHROMEWEBDRIVER GECKOWEBDRIVER \
    CC CXX CFLAGS CXXFLAGS LDFLAGS CPATH LD_LIBRARY_PATH LIBRARY_PATH PKG_CONFIG_PATH DEVELOPER_DIR SDKROOT \
    RUSTUP_TOOLCHAIN RUSTFLAGS RUSTDOCFLAGS CARGO_INCREMENTAL GOFLAGS GOTOOLCHAIN CGO_ENABLED \
    PYENV_VERSION UV_PYTHON NODE_OPTIONS NODE_PATH \
    SSL_CERT_FILE SSL_CERT_DIR CURL_CA_BUNDLE GIT_SSL_CAINFO NODE_EXTRA_CA_CERTS PIP_CERT REQUESTS_CA_BUNDLE";
/// What a runner says of itself. Tests are skipped by these, and tox picks its environments by them.
const RUNNER_FACTS: &str = "GITHUB_ACTIONS GITHUB_REPOSITORY GITHUB_REPOSITORY_OWNER GITHUB_SERVER_URL ImageOS \
    RUNNER_ARCH RUNNER_OS";
/// The files through which a step commands the runner. What a job writes to them is thrown away.
const COMMAND_FILES: [&str; 4] = [
    "GITHUB_ENV",
    "GITHUB_OUTPUT",
    "GITHUB_PATH",
    "GITHUB_STEP_SUMMARY",
];
/// Version managers look in the home folder unless told otherwise, and a job's home is another.
const TOOLCHAINS_IN_HOME: [(&str, &str); 4] = [
    ("RUSTUP_HOME", ".rustup"),
    ("ASDF_DATA_DIR", ".asdf"),
    ("MISE_DATA_DIR", ".local/share/mise"),
    ("VOLTA_HOME", ".volta"),
];
pub const PROXY_VARIABLES: [&str; 4] = ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"];
pub const NO_PROXY_VARIABLES: [&str; 2] = ["NO_PROXY", "no_proxy"];

pub type Variables = BTreeMap<String, String>;

/// Galley's own variables, without those that are not Unicode.
pub fn of_host() -> Variables {
    std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .collect()
}

/// The variables that every job starts with.
pub fn for_jobs(host: &Variables, places: &Places, pass_env: &[String]) -> Variables {
    let mut env = defaults(host, places);
    let listed = TOOLCHAINS
        .split_whitespace()
        .chain(SETTINGS.split_whitespace())
        .chain(RUNNER_FACTS.split_whitespace());
    let passed = pass_env.iter().map(String::as_str);
    for name in listed.chain(passed).chain(["PATH"]) {
        if let Some(value) = host.get(name) {
            env.insert(name.into(), value.clone());
        }
    }
    env
}

fn defaults(host: &Variables, places: &Places) -> Variables {
    let home = places.home.display();
    let temp = places.temp.display();
    let mut values = vec![
        ("HOME", home.to_string()),
        ("TMPDIR", temp.to_string()),
        ("CARGO_HOME", format!("{home}/.cargo")),
        ("GRADLE_USER_HOME", format!("{home}/.gradle")),
        ("CI", "true".into()),
    ];
    if host.contains_key("GITHUB_ACTIONS") {
        values.push(("GITHUB_WORKSPACE", places.checkout.display().to_string()));
        values.push(("RUNNER_TEMP", temp.to_string()));
        values.extend(COMMAND_FILES.map(|name| (name, "/dev/null".into())));
    }
    if let Some(host_home) = host.get("HOME") {
        for (name, folder) in TOOLCHAINS_IN_HOME {
            let path = Path::new(host_home).join(folder);
            if path.is_dir() {
                values.push((name, path.display().to_string()));
            }
        }
    }
    // Agents reach their model through loopback, which an outbound proxy cannot serve.
    let exempt = NO_PROXY_VARIABLES.iter().find_map(|name| host.get(*name));
    let exempt = exempt.map_or("localhost", String::as_str);
    for name in NO_PROXY_VARIABLES {
        values.push((name, format!("127.0.0.1,{exempt}")));
    }
    values
        .into_iter()
        .map(|(name, value)| (name.to_owned(), value))
        .collect()
}

/// Tells Java of the jobs' folders, where they have no view of their own in which it would find them. Java announces
/// the variable on standard error, but could write neither folder without it.
pub fn tell_java(env: &mut Variables, places: &Places) {
    let has_java = search_path(env).any(|folder| folder.join("java").exists());
    if has_java || env.contains_key("JAVA_HOME") {
        let home = places.home.display();
        let temp = places.temp.display();
        let options = env.entry("JAVA_TOOL_OPTIONS".into()).or_default();
        *options += &format!(" -Duser.home={home} -Djava.io.tmpdir={temp}");
    }
}

/// The values that jobs get from the host, other than `PATH` and the toolchains' folders.
pub fn passed_settings<'a>(
    host: &'a Variables,
    pass_env: &'a [String],
) -> impl Iterator<Item = &'a String> {
    let passed = pass_env.iter().map(String::as_str);
    SETTINGS
        .split_whitespace()
        .chain(passed.filter(|name| *name != "PATH"))
        .filter_map(|name| host.get(name))
}

/// The proxy that Galley itself is told to use.
pub fn outer_proxy() -> impl Iterator<Item = (String, String)> {
    PROXY_VARIABLES
        .into_iter()
        .filter_map(|name| Some((name.to_owned(), std::env::var(name).ok()?)))
}

/// The folders that `env` names as toolchains.
pub fn toolchains(env: &Variables) -> impl Iterator<Item = PathBuf> {
    TOOLCHAINS
        .split_whitespace()
        .filter_map(|name| env.get(name))
        .map(PathBuf::from)
}

/// The absolute entries of `PATH`. A relative one leads into the checkout.
pub fn search_path(env: &Variables) -> impl Iterator<Item = PathBuf> {
    env.get("PATH")
        .into_iter()
        .flat_map(std::env::split_paths)
        .filter(|folder| folder.is_absolute())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_listed_and_passed_variables_get_through() {
        let names = [
            "PATH",
            "JAVA_HOME",
            "HOME",
            "DATABASE_URL",
            "GITHUB_TOKEN",
            "CARGO_REGISTRY_TOKEN",
        ];
        let host = names.map(|name| (name.to_owned(), "/host".to_owned()));
        let places = Places::all_at(Path::new("/own"));
        let env = for_jobs(&host.into(), &places, &["DATABASE_URL".into()]);
        let passed: Vec<_> = env
            .iter()
            .filter(|(_, value)| *value == "/host")
            .map(|(name, _)| name)
            .collect();
        assert_eq!(passed, ["DATABASE_URL", "JAVA_HOME", "PATH"]);
    }
}
