//! The allow-list: which of Galley's variables a sandboxed process sees.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::Places;

/// Variables that name a toolchain's folder.
const TOOLCHAINS: &str = "ANDROID_HOME ASDF_DATA_DIR CONDA_PREFIX DOTNET_ROOT GOROOT JAVA_HOME MAVEN_HOME \
    MISE_DATA_DIR NVM_DIR PYENV_ROOT RBENV_ROOT RUSTUP_HOME UV_PYTHON_INSTALL_DIR VIRTUAL_ENV VOLTA_HOME";
const SETTINGS: &str = "PATH CI LANG LANGUAGE LC_ALL LC_CTYPE TZ SHELL \
    CC CXX CFLAGS CXXFLAGS LDFLAGS CPATH LD_LIBRARY_PATH LIBRARY_PATH PKG_CONFIG_PATH DEVELOPER_DIR SDKROOT \
    RUSTUP_TOOLCHAIN RUSTFLAGS RUSTDOCFLAGS CARGO_INCREMENTAL GOFLAGS GOTOOLCHAIN CGO_ENABLED \
    PYENV_VERSION UV_PYTHON NODE_OPTIONS NODE_PATH \
    SSL_CERT_FILE SSL_CERT_DIR CURL_CA_BUNDLE GIT_SSL_CAINFO NODE_EXTRA_CA_CERTS PIP_CERT REQUESTS_CA_BUNDLE";
/// Version managers look in the home folder unless told otherwise, and the sandbox's home is another.
const IN_HOME: [(&str, &str); 4] = [
    ("RUSTUP_HOME", ".rustup"),
    ("ASDF_DATA_DIR", ".asdf"),
    ("MISE_DATA_DIR", ".local/share/mise"),
    ("VOLTA_HOME", ".volta"),
];

type Variables = BTreeMap<String, String>;

pub fn build(host: &Variables, places: &Places, pass_env: &[String]) -> Variables {
    let mut env = Variables::new();
    let mut set =
        |name: &str, value: &dyn std::fmt::Display| env.insert(name.into(), value.to_string());
    for (name, folder) in IN_HOME {
        if let Some(path) = host
            .get("HOME")
            .map(|home| Path::new(home).join(folder))
            .filter(|it| it.is_dir())
        {
            set(name, &path.display());
        }
    }
    set("HOME", &places.home.display());
    set("TMPDIR", &places.temp.display());
    set("CARGO_HOME", &places.home.join(".cargo").display());
    // Java takes neither folder from the environment.
    set(
        "JAVA_TOOL_OPTIONS",
        &format_args!(
            "-Duser.home={} -Djava.io.tmpdir={}",
            places.home.display(),
            places.temp.display()
        ),
    );
    set("GRADLE_USER_HOME", &places.home.join(".gradle").display());
    set("CI", &true);
    set("NO_COLOR", &1);
    // Agents reach their model through loopback, which an outbound proxy cannot serve.
    let exempt = host
        .get("NO_PROXY")
        .or(host.get("no_proxy"))
        .map_or("localhost", String::as_str);
    for name in ["NO_PROXY", "no_proxy"] {
        set(name, &format_args!("127.0.0.1,{exempt}"));
    }
    let allowed = [TOOLCHAINS, SETTINGS]
        .into_iter()
        .flat_map(str::split_whitespace);
    for name in allowed.chain(pass_env.iter().map(String::as_str)) {
        if let Some(value) = host.get(name) {
            set(name, value);
        }
    }
    env
}

/// The proxy that Galley itself is told to use.
pub fn outer_proxy() -> impl Iterator<Item = (String, String)> {
    let names = ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"];
    names
        .into_iter()
        .filter_map(|name| Some((name.to_owned(), std::env::var(name).ok()?)))
}

/// The folders that hold the programs on `PATH` and what they load.
pub fn toolchains(env: &Variables) -> impl Iterator<Item = PathBuf> {
    let named = TOOLCHAINS
        .split_whitespace()
        .filter_map(|name| env.get(name))
        .map(PathBuf::from);
    let bins = env.get("PATH").into_iter().flat_map(std::env::split_paths);
    // A program's libraries sit beside its `bin`. Cargo's registry token does too, and is not needed.
    named.chain(bins.flat_map(|bin| {
        let prefix = bin
            .parent()
            .filter(|prefix| !prefix.ends_with(".cargo"))
            .map(Path::to_owned);
        prefix.into_iter().chain([bin])
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_listed_and_passed_variables_get_through() {
        let host = [
            "PATH",
            "JAVA_HOME",
            "HOME",
            "DATABASE_URL",
            "GITHUB_TOKEN",
            "CARGO_REGISTRY_TOKEN",
        ];
        let host = host
            .map(|name| (name.to_owned(), "/host".to_owned()))
            .into();
        let own = Path::new("/own");
        let places = Places {
            checkout: own,
            home: own,
            temp: own,
            shared: vec![],
            hidden: vec![],
            own,
        };
        let env = build(&host, &places, &["DATABASE_URL".into()]);
        let passed: Vec<_> = env
            .iter()
            .filter(|(_, value)| *value == "/host")
            .map(|(name, _)| name)
            .collect();
        assert_eq!(passed, ["DATABASE_URL", "JAVA_HOME", "PATH"]);
    }
}
