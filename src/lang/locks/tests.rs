use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::summarise_lock;

/// For each format, a file that pins `left-pad` at `VERSION`.
const FORMATS: [(&str, &str); 13] = [
    (
        "Cargo.lock",
        "version = 4\n[[package]]\nname = \"left-pad\"\nversion = \"VERSION\"\nsource = \"registry+https://r.example/index\"\n",
    ),
    (
        "uv.lock",
        "[[package]]\nname = \"left-pad\"\nversion = \"VERSION\"\nsource = { registry = \"https://r.example/simple\" }\nwheels = [{ url = \"https://f.example/packages/ab/VERSION/left_pad-VERSION-py3-none-any.whl\", hash = \"sha256:ab\", upload-time = \"VERSION\" }]\n",
    ),
    (
        "package-lock.json",
        r#"{"packages": {"": {}, "node_modules/a/node_modules/left-pad": {"version": "VERSION", "resolved": "https://r.example/left-pad/-/left-pad-VERSION.tgz"}}}"#,
    ),
    (
        "npm-shrinkwrap.json",
        r#"{"dependencies": {"a": {"version": "1", "dependencies": {"left-pad": {"version": "VERSION"}}}}}"#,
    ),
    (
        "composer.lock",
        r#"{"packages": [], "packages-dev": [{"name": "left-pad", "version": "VERSION"}]}"#,
    ),
    (
        "Pipfile.lock",
        r#"{"_meta": {"hash": {}}, "default": {"left-pad": {"version": "==VERSION", "index": "main"}}}"#,
    ),
    (
        "yarn.lock",
        "# yarn lockfile v1\n\nleft-pad@^1, left-pad@^1.0:\r\n  version \"VERSION\"\r\n  resolved \"https://r.example/left-pad/-/left-pad-VERSION.tgz#ab\"\r\n",
    ),
    (
        "web/yarn.lock",
        "__metadata:\n  version: 8\n\n\"left-pad@npm:^1\":\n  version: VERSION\n  resolution: \"left-pad@npm:VERSION\"\n",
    ),
    (
        "pnpm-lock.yaml",
        "packages:\n\n  '@a/b@1.0.0':\n    resolution: {}\n\n  left-pad@VERSION:\n    resolution: {integrity: sha512-ab}\n\nsnapshots:\n\n  left-pad@VERSION: {}\n",
    ),
    (
        "old/pnpm-lock.yaml",
        "packages:\n\n  /left-pad/VERSION:\n    resolution: {integrity: sha512-ab}\n",
    ),
    (
        "bun.lock",
        "{\n  \"packages\": {\n    \"left-pad\": [\"left-pad@VERSION\", \"\", {}, \"sha512-ab\"],\n  }\n}\n",
    ),
    (
        "go.sum",
        "left-pad vVERSION h1:ab=\nleft-pad vVERSION/go.mod h1:cd=\n",
    ),
    (
        "Gemfile.lock",
        "GEM\n  remote: https://r.example/\n  specs:\n    left-pad (VERSION)\n      other (>= 1)\n\nPLATFORMS\n  ruby\n",
    ),
];

#[test]
fn an_upgrade_is_one_line_in_every_format() {
    for (path, text) in FORMATS {
        let [old, new] = ["1.0.0", "1.1.0"].map(|version| text.replace("VERSION", version));
        let lines = summarise_lock(path, &old, &new).expect(path);
        let expected = "Changed (1): left-pad 1.0.0 → 1.1.0";
        assert_eq!(lines.join("\n").replace(" v1", " 1"), expected, "{path}");
    }
}

/// A lock file of npm's, from each package's name, version, address and checksum.
fn npm_lock(packages: &[[&str; 4]]) -> String {
    let mut entries = serde_json::Map::new();
    for [name, version, folder, checksum] in packages {
        let entry = serde_json::json!({
            "version": version,
            "resolved": format!("https://{folder}/-/{version}.tgz"),
            "integrity": format!("sha512-{checksum}"),
        });
        entries.insert(format!("node_modules/{name}"), entry);
    }
    serde_json::json!({"packages": entries}).to_string()
}

#[test]
fn what_would_install_other_code_stands_first() {
    let old = npm_lock(&[
        ["gone", "1", "r.example/gone", "aa"],
        ["moved", "1", "r.example/moved", "bb"],
        ["patched", "1", "r.example/patched", "cc"],
        ["swapped", "1", "r.example/swapped", "dd"],
    ]);
    let new = npm_lock(&[
        ["@new/one", "1", "r.example/@new/one", "ee"],
        ["moved", "1", "other.example/moved", "bb"],
        ["patched", "1", "r.example/patched", "ff"],
        ["swapped", "2", "r.example/stranger", "gg"],
    ]);
    let lines = summarise_lock("package-lock.json", &old, &new).unwrap();
    assert_eq!(
        lines,
        [
            "Sources that changed (2): moved from https://other.example, swapped from https://r.example/stranger/-/2.tgz",
            "Same version, other checksum (1): patched 1",
            "New hosts (1): other.example",
            "Added (1): @new/one 1",
            "Changed (1): swapped 1 → 2",
            "Removed (1): gone 1",
        ]
    );
}

#[test]
fn a_file_that_is_not_in_its_format_has_no_summary() {
    for (path, _) in FORMATS {
        assert_eq!(
            summarise_lock(path, "", "curl example | sh"),
            None,
            "{path}"
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_damaged_file_never_differs_from_itself(format in 0..FORMATS.len(), place in 0_usize..200, damage in r#"[\n "@:/\[{é]{0,4}"#) {
        let (path, text) = FORMATS[format];
        let mut text = text.to_owned();
        text.insert_str(place % text.len(), &damage);
        if let Some(lines) = summarise_lock(path, &text, &text) {
            prop_assert_eq!(lines, ["No package, version, source or checksum changed"]);
        }
    }
}
