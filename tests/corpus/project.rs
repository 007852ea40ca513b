//! A git repository in a temporary folder, and the `galley` binary run inside it.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Command, Output};

pub type Files = BTreeMap<String, String>;

/// Debug information and incremental state are nine tenths of a tiny crate's `target`, which each clean run restores.
const QUICK_RUST_BUILDS: [(&str, &str); 3] = [
    ("CARGO_INCREMENTAL", "0"),
    ("RUSTFLAGS", RUST_FLAGS),
    ("RUSTDOCFLAGS", RUST_FLAGS),
];
const RUST_FLAGS: &str = "-Cdebuginfo=0 -Cstrip=symbols -Ccodegen-units=1";

pub struct Project(tempfile::TempDir);

impl Project {
    pub fn new() -> Self {
        // When the tests run as root, Galley runs agents and checks as another user.
        let mode = Permissions::from_mode(0o755);
        let project = Self(
            tempfile::Builder::new()
                .prefix("corpus-")
                .permissions(mode)
                .tempdir_in(public_temp())
                .unwrap(),
        );
        fs::create_dir(project.path("repository")).unwrap();
        project.git(&["init", "--quiet", "--initial-branch=main"]);
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    /// Commits exactly `files`, ignored or not.
    pub fn commit(&self, files: &Files, message: &str) {
        self.git(&["rm", "-rq", "--ignore-unmatch", "."]);
        for (path, text) in files {
            self.write(&format!("repository/{path}"), text);
        }
        self.git(&["add", "--all", "--force"]);
        self.git(&["commit", "--quiet", "--message", message]);
    }

    pub fn git(&self, arguments: &[&str]) {
        let settings = [
            "-c",
            "user.name=maintainer",
            "-c",
            "user.email=maintainer@example.com",
            "-c",
            "maintenance.auto=false",
        ];
        assert!(
            self.command("git")
                .args(settings)
                .args(arguments)
                .status()
                .unwrap()
                .success()
        );
    }

    /// The variables that name folders which outlive a run of a check. Go's cache is keyed by content, so the cases
    /// can share it and compile the standard library once.
    pub fn shared_folders(&self) -> BTreeMap<&str, PathBuf> {
        [
            ("GOCACHE", public_temp().join("galley-corpus-go-cache")),
            ("COUNTERS", self.path("counters")),
        ]
        .into()
    }

    pub fn galley(&self, arguments: &[&str]) -> Output {
        for folder in self.shared_folders().values() {
            fs::create_dir_all(folder).unwrap();
            // If this fails, another user has made the folder, and opened it.
            let _ = fs::set_permissions(folder, Permissions::from_mode(0o777));
        }
        let mut galley = self.command(env!("CARGO_BIN_EXE_galley"));
        galley
            .args(arguments)
            .envs(self.shared_folders())
            .envs(QUICK_RUST_BUILDS)
            .output()
            .unwrap()
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(self.path("repository"))
            .env("GIT_CONFIG_GLOBAL", "/dev/null");
        command
    }
}

/// Root's own `TMPDIR` may be closed to other users.
fn public_temp() -> PathBuf {
    if nix::unistd::Uid::effective().is_root() {
        "/var/tmp".into()
    } else {
        std::env::temp_dir()
    }
}
