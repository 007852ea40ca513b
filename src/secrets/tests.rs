//! Every secret here is made up, and put together at run time so that no scanner takes this file for a leak.

use std::io::Read;

use base64::Engine as _;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use sha2::{Digest, Sha384};

use super::{RedactingReader, SecretKind, Secrets, Stream, Token};

/// 64 characters of base64 that look random.
fn noise(seed: u8) -> String {
    BASE64_STANDARD.encode(Sha384::digest([seed]))
}

fn armor(edge: &str) -> String {
    format!("-----{edge} RSA {} KEY-----", "PRIVATE")
}

fn key_lines() -> Vec<String> {
    let body = [noise(1), noise(2), noise(3), "QmFzZQ==".into()];
    [&[armor("BEGIN")][..], &body, &[armor("END")]].concat()
}

fn passing(name: &str, value: &str) -> Secrets {
    let secrets = Secrets::empty();
    secrets.learn_variable(name, value);
    secrets
}

fn kinds(secrets: &Secrets, text: &str) -> Vec<SecretKind> {
    let sightings = secrets.find(text.as_bytes());
    sightings.iter().map(|sighting| sighting.kind).collect()
}

#[test]
fn what_one_handle_learns_all_know() {
    let earlier = Secrets::default();
    let token = Token::new(noise(10).into());
    token.set(noise(11).into());
    let text = format!("old {} and new {}", noise(10), noise(11));
    assert_eq!(earlier.redact(&text), "old [redacted] and new [redacted]");
}

#[test]
fn a_value_is_hidden_in_every_spelling() {
    let value = "p@ss \"wö/rd\"<&>'\\~7?";
    let secrets = passing("DB_PASSWORD", value);
    let json = serde_json::to_string(value).unwrap();
    let json = json.trim_matches('"');
    let in_url = utf8_percent_encode(value, NON_ALPHANUMERIC).to_string();
    for spelling in [
        value,
        json,
        &json.replace('ö', "\\u00f6").replace('/', "\\/"),
        &in_url,
        &in_url.to_lowercase().replace("%20", "+"),
        &quick_xml::escape::escape(value),
        &value.replace('\'', "'\\''"),
    ] {
        assert_eq!(secrets.redact(&format!("x={spelling};")), "x=[redacted];");
    }
    for user in ["a:", "ab:", "abc:"] {
        for alphabet in [BASE64_STANDARD, BASE64_URL_SAFE] {
            let mut encoded = alphabet.encode(format!("{user}{value}"));
            assert_eq!(kinds(&secrets, &encoded), [SecretKind::Passed]);
            encoded.insert(16, '\n');
            assert_eq!(kinds(&secrets, &encoded), [SecretKind::Passed]);
        }
    }
}

#[test]
fn the_secret_part_of_a_passed_value_is_found() {
    let word = format!("made-up-{}", "4711x");
    let hook = noise(4).replace(['/', '+'], "");
    let cases = [
        ("REGISTRY_TOKEN", word.clone(), word.as_str()),
        ("ANYTHING", word.clone(), &word),
        (
            "MYSQL_DSN",
            "app:oaktrees@tcp(db:3306)/app?x=y".into(),
            "oaktrees",
        ),
        ("ORACLE", "scott/oaktrees@db:1521/orcl".into(), "oaktrees"),
        ("REGISTRY_AUTH", "deploy:oaktrees".into(), "oaktrees"),
        ("API_AUTHORIZATION", format!("Bearer {word}"), &word),
        (
            "TOKEN_STAGING",
            "oak-trees-and-elms".into(),
            "oak-trees-and-elms",
        ),
        ("ANY_FORMAT", format!("db|app|{hook}|5"), &hook),
        ("PGPASSWORD", "correcthorse".into(), "correcthorse"),
        ("DB_PASS", "hunter2".into(), "hunter2"),
        (
            "DATABASE_URL",
            format!("postgres://ci:{word}@db/app"),
            &word,
        ),
        (
            "DATABASE_URL",
            "mysql://ci:a%40b%2Fc9@db/app".into(),
            "a@b/c9",
        ),
        (
            "DATABASE_URL",
            "mysql://ci:a@b#c9z@db/app".into(),
            "a@b#c9z",
        ),
        ("REDIS_URL", "redis://:oak@cache".into(), ":oak@"),
        ("HTTPS_PROXY", format!("me:{word}@proxy:3128"), &word),
        ("DSN", format!("https://{word}@errors.invalid/1"), &word),
        (
            "JDBC",
            format!("jdbc:x://db/app?user=a&password={word}"),
            &word,
        ),
        (
            "CONNECTION",
            "Server=db;Password=oak-tree;Port=1".into(),
            "oak-tree",
        ),
        (
            "MAVEN_OPTS",
            format!("-Xmx1g -Drepo.password={word}"),
            &word,
        ),
        ("NPMRC", format!("a=b\n//host/:_authToken={word}"), &word),
        ("HOOK", format!("https://chat.invalid/hooks/{hook}"), &hook),
        (
            "ACCOUNT",
            format!(r#"{{"type": "robot", "key": "{word}"}}"#),
            &word,
        ),
        (
            "ACCOUNT",
            BASE64_STANDARD.encode(format!("id: 1\ntoken: {word}")),
            &word,
        ),
        ("SIGNING", key_lines().join("\n"), &noise(2)),
    ];
    for (name, value, secret) in cases {
        assert_eq!(
            passing(name, &value).redact(secret),
            "[redacted]",
            "{value}"
        );
    }
}

#[test]
fn ordinary_passed_values_are_left_alone() {
    for (name, value) in [
        ("MODE", "test"),
        ("EMBEDDER", "sentence-transformers/all-MiniLM-L6-v2"),
        ("PASSWORD_HASHER", "argon2id"),
        ("PASSWORD_RULES", "strict"),
        ("ACTION", "actions/checkout@v4"),
        ("CONTACT", "mailto:helpdesk@acme.io"),
        ("DOCS", "https://docs.acme.io/v2/slugify-reference-2024"),
        ("RAILS_ENV", "production"),
        ("STAGE", "integration-testing"),
        ("AUTH_MODE", "single-sign-on"),
        ("API_KEY", "test"),
        ("SECRET_KEY", "test-secret-key"),
        ("POSTGRES_PASSWORD", "postgres"),
        ("TOKENIZERS_PARALLELISM", "false"),
        (
            "DATABASE_URL",
            "postgres://postgres:postgres@localhost:5432/app_test",
        ),
        ("DATABASE_URL", "postgres://shop:shop@db/shop"),
        (
            "TOKEN_URL",
            "https://login.invalid/oauth2/v2/token?tenant=shop",
        ),
        ("INDEX", "https://mirror.invalid:8443/@scope/simple/"),
        (
            "GOOGLE_APPLICATION_CREDENTIALS",
            "/tmp/run-8f3a91c2/key.json",
        ),
        ("CACHE", "/var/cache/sccache"),
        ("SETTINGS", "shop.settings.continuous_integration"),
        ("TRIPLE", "x86_64-unknown-linux-gnu"),
        ("BROKER", "kafka-1.internal:9092"),
        ("JAVA_OPTS", "-Xmx2048m -XX:MaxMetaspaceSize=512m"),
        ("RUST_LOG", "shop=debug,hyper=info"),
        ("SINCE", "2024-01-31 12:00"),
        ("GITHUB_SHA", "3f786850e387550fdab836ed7e6dc881de23001b"),
    ] {
        assert_eq!(passing(name, value).redact(value), value, "{name}");
    }
}

#[test]
fn well_known_formats_are_named() {
    let token = format!("ghp_{}", "a1".repeat(18));
    let url = format!("https://ci:{}@repo.acme.io/simple", "k8Jw2".repeat(3));
    let secrets = Secrets::empty();
    assert_eq!(
        kinds(&secrets, &token),
        [SecretKind::Format("a GitHub token")]
    );
    assert_eq!(
        secrets.redact(&url),
        "https://ci:[redacted]@repo.acme.io/simple"
    );
}

#[test]
fn placeholders_and_headers_without_a_key_are_no_secrets() {
    let begin = armor("BEGIN");
    let end = armor("END");
    let secrets = Secrets::empty();
    secrets.learn(&"dummy".into());
    for text in [
        "dummy ghp_short AKIAIOSFODNN7EXAMPLE task-proj-x".into(),
        format!(
            "xoxb-{}-{}-{}",
            "0".repeat(10),
            "0".repeat(13),
            "x".repeat(24)
        ),
        format!("ghp_{} AKIA{}", "x".repeat(36), "X".repeat(16)),
        format!("sk-ant-api03-your-key-goes-here-{}", "abcd".repeat(8)),
        "postgres://user:password1234@db.acme.io https://me:${PASSWORD_1}@acme.io".into(),
        format!("https://user:{}@example.com", "k8Jw2".repeat(3)),
        format!(
            "HEADER = \"{begin}\"\nreturn parsePrivateKeyFromPemEncodedString(readEverythingFromTheFile())"
        ),
        format!("{begin}\n...\n{end}\n{}", noise(1)),
        format!("{begin}\n{}...\n{end}", noise(1)),
        format!("{begin}\n{}\n{end}", "X".repeat(64)),
        format!("{begin}\n<paste your key here>\n{end}"),
        format!("-----BEGIN CERTIFICATE-----\n{}\n{}\n", noise(1), noise(2)),
    ] {
        assert_eq!(kinds(&secrets, &text), [], "{text}");
    }
}

#[test]
fn a_private_key_is_hidden_whatever_stands_between_its_lines() {
    for joint in [
        "\n",
        "\r\n",
        " ",
        "\\n",
        "\\\\n",
        "&#10;",
        "\n    # ",
        "\n-",
        "\\n\" +\n    \"",
        "',\n  '",
        "\n2031-01-02T03:04:05.0000000Z ",
        "\\n\"}\n{\"Action\":\"output\",\"Test\":\"TestKey\",\"Output\":\"",
    ] {
        let hidden = [
            &[armor("BEGIN")][..],
            &vec!["[redacted]".into(); 4],
            &[armor("END")],
        ]
        .concat();
        let key = key_lines().join(joint);
        assert_eq!(Secrets::empty().redact(&key), hidden.join(joint));
        assert_eq!(
            kinds(&Secrets::empty(), &key),
            [SecretKind::Format("a private key")]
        );
    }
}

#[test]
fn a_key_without_its_header_is_known_by_its_start() {
    let body = format!("MC4CAQAwBQYDK2Vw{}{}", "BCIEI", &noise(1)[..43]);
    let whole_file = BASE64_STANDARD.encode(key_lines().join("\n"));
    for text in [body, whole_file] {
        assert_eq!(Secrets::empty().redact(&text), "[redacted]");
    }
}

#[test]
fn the_middle_of_a_key_is_hidden_in_a_log() {
    let log = format!("@@ -9,2 +9,2 @@\\n {}\\n-{}\\n", noise(1), noise(2));
    assert_eq!(
        Secrets::empty().redact(&log),
        "@@ -9,2 +9,2 @@\\n [redacted]\\n-[redacted]\\n"
    );
}

#[test]
fn a_reader_hides_secrets_that_straddle_its_windows() {
    let secrets = passing("TOKEN", &noise(9));
    let text = format!("{} {}\nand so on\n", key_lines().join("\n"), noise(9)).repeat(1500);
    let mut redacted = String::new();
    RedactingReader::new(text.as_bytes(), &secrets)
        .read_to_string(&mut redacted)
        .unwrap();
    assert!(redacted == secrets.redact(&text));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn where_a_chunk_ends_makes_no_difference(padding in 239_000..263_000_usize, chunk in 1000..70_000_usize) {
        let secrets = Secrets::empty();
        let text = format!("{}{}{}", ".".repeat(padding), key_lines().join("\n"), ".".repeat(30_000));
        let mut stream = Stream::of_log(&secrets);
        let mut redacted = Vec::new();
        for scanned in text.as_bytes().chunks(chunk).filter_map(|chunk| stream.push(chunk)) {
            redacted.extend(scanned.redacted());
        }
        redacted.extend(stream.finish().redacted());
        prop_assert!(redacted == secrets.redact(&text).as_bytes());
    }

    #[test]
    fn any_password_is_hidden_and_nothing_else(password in "[a-z]{3}[0-9][ -~äあ]{8,200}[a-z]") {
        let secrets = Secrets::empty();
        secrets.learn(&password.as_str().into());
        let text = format!("before\n{password}\nafter");
        prop_assert_eq!(secrets.redact(&text), "before\n[redacted]\nafter");
    }
}
