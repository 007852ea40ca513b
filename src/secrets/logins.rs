//! Finds the secrets of `setup.pass_env`: those in the variables, and those in the files that they name.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::passed;
use crate::text::compiled;

/// A larger file is no file of settings, and is not searched.
const MAX_FILE_BYTES: u64 = 1 << 20;

/// The files that `value` names by an absolute path, as a whole or among options such as `-s /path/settings.xml`.
pub fn files_named_in(value: &str) -> BTreeSet<PathBuf> {
    let words = value.split([' ', '=', ':', ',', '"', '\'']).chain([value]);
    words
        .map(Path::new)
        .filter(|path| path.is_absolute() && path.is_file())
        .map(Path::to_owned)
        .collect()
}

/// The secrets in the process's variables `names`, and in their files.
pub fn secrets_of(names: &[String]) -> BTreeSet<String> {
    let mut secrets = BTreeSet::new();
    for name in names {
        let Ok(value) = std::env::var(name) else {
            continue;
        };
        secrets.extend(passed::secrets_in(name, &value));
        for file in files_named_in(&value) {
            let is_small = file
                .metadata()
                .is_ok_and(|file| file.len() <= MAX_FILE_BYTES);
            if is_small && let Ok(bytes) = fs::read(file) {
                secrets.extend(secrets_in_settings(&String::from_utf8_lossy(&bytes)));
            }
        }
    }
    secrets
}

/// The secrets in a package manager's settings. Prose and names abound there, so a value counts only by its key.
fn secrets_in_settings(text: &str) -> Vec<String> {
    let logins = compiled!(
        r#"(?ix) (?: token | password | passphrase | secret | _auth | "auth" | api_?key | bundle_\w+__\w+ )
        (?: "\ value= | ["']?[\ \t]*[=:>][\ \t]* | [\ \t]+ ) ["']? (?:(?:bearer|basic)\ )? (?<value>[^\s"'<]+)"#
    );
    let mut secrets = passed::url_passwords(text);
    for login in logins.captures_iter(text) {
        let value = &login["value"];
        // As in `${NODE_AUTH_TOKEN}`, which is listed itself.
        if !value.starts_with(['$', '%']) {
            secrets.extend(passed::secrets_in("PASSWORD", value));
        }
    }
    secrets
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_logins_in_package_managers_settings_are_found_and_their_hosts_are_not() {
        let settings = [
            "registry=https://npm.example/\r\n//npm.example/:_authToken=dummy-48213\r\n",
            "machine npm.example login app password dummy-48213",
            "<server><id>npm.example</id><password>dummy-48213</password></server>",
            "[registries.own]\ntoken = \"Bearer dummy-48213\"",
            "[global]\nindex-url = https://app:dummy-48213@npm.example/simple",
            r#"<add key="ClearTextPassword" value="dummy-48213" />"#,
        ];
        for text in settings {
            let secrets = BTreeSet::from_iter(secrets_in_settings(text));
            assert_eq!(Vec::from_iter(secrets), ["dummy-48213"], "{text}");
        }
        assert!(secrets_in_settings("//npm.example/:_authToken=${NODE_AUTH_TOKEN}").is_empty());
    }
}
