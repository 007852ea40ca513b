//! What is given and what is not, on machines that the tests lay out in a temporary folder.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;

use tempfile::TempDir;

use super::grants::Grants;
use super::limits::FileLimits;
use super::refusals::RefusedReads;
use super::withheld::Withheld;
use crate::contract::Environment;
use crate::sandbox::environment::{self, Variables};
use crate::sandbox::places::Places;
use crate::sandbox::profile::{NamedPaths, refuse_reserved};
use crate::secrets::reserved;

/// In the texts that its methods take, `@` stands for its folder.
struct Machine {
    root: PathBuf,
    host: Variables,
    profile: Environment,
    _folder: TempDir,
}

impl Machine {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let machine = Self {
            root: folder.path().canonicalize().unwrap(),
            host: Variables::new(),
            profile: Environment::default(),
            _folder: folder,
        };
        machine.variable("HOME", "@/home")
    }

    fn expand(&self, text: &str) -> String {
        text.replace('@', self.root.to_str().unwrap())
    }

    fn variable(mut self, name: &str, value: &str) -> Self {
        self.host.insert(name.into(), self.expand(value));
        self
    }

    fn agent(mut self, command: &str) -> Self {
        self.profile.executor.command = Some(self.expand(command));
        self
    }

    fn file(self, path: &str, mode: u32, content: &str) -> Self {
        let path = self.with_parents(path);
        fs::write(&path, self.expand(content)).unwrap();
        fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
        self
    }

    fn link(self, path: &str, target: &str) -> Self {
        symlink(self.expand(target), self.with_parents(path)).unwrap();
        self
    }

    fn with_parents(&self, path: &str) -> PathBuf {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        for folder in path.ancestors().skip(1) {
            if folder.starts_with(&self.root) {
                fs::set_permissions(folder, Permissions::from_mode(0o755)).unwrap();
            }
        }
        path
    }

    fn limits(&self) -> FileLimits {
        let scratch = self.with_parents("temp/run/file").with_file_name("");
        let places = Places {
            withheld: vec![self.root.join("code/project")],
            ..Places::all_at(&scratch)
        };
        let env = environment::for_jobs(&self.host, &places, &self.profile.pass_env);
        let named = NamedPaths::on_host(&self.profile, &self.host);
        let withheld = Withheld::find(&self.host, &places);
        Grants::collect(&env, &places, &named, &withheld).limits
    }

    /// Makes those of the files that are missing, and asserts which can be read.
    #[track_caller]
    fn expect(mut self, given: &[&str], refused: &[&str]) {
        let all = [given, refused].concat();
        for path in &all {
            if !self.root.join(path).exists() {
                self = self.file(path, 0o644, "");
            }
        }
        let limits = self.limits();
        let readable: Vec<_> = all
            .into_iter()
            .filter(|path| limits.allows_reading(&self.root.join(path)))
            .collect();
        assert_eq!(readable, given);
    }
}

#[test]
fn a_toolchain_on_the_path_is_given_without_its_login() {
    Machine::new()
        .variable("PATH", "@/home/.tool/bin")
        .file("home/.tool/login.yml", 0o600, "")
        .expect(
            &[
                "home/.tool/bin/tool",
                "home/.tool/lib/a",
                "home/.tool/src/a",
                "home/.tool/VERSION",
            ],
            &["home/.tool/login.yml", "home/.tool/.env", "home/diary"],
        );
}

#[test]
fn a_bin_among_somebodys_own_files_gives_only_itself_and_libraries() {
    Machine::new()
        .variable(
            "PATH",
            "@/home/Dropbox/bin:@/home/.cloud/bin:@/home/app/bin:@/home/.manager/shims",
        )
        .expect(
            &[
                "home/Dropbox/bin/tool",
                "home/.cloud/bin/tool",
                "home/.cloud/share/data",
                "home/app/bin/tool",
                "home/app/lib/tool.rb",
                "home/.manager/shims/tool",
                "home/.manager/versions/1/tool",
            ],
            &[
                "home/Dropbox/passwords.txt",
                "home/.cloud/credentials.json",
                "home/app/.git/config",
                "home/app/config/master.key",
                "home/.manager/.git/config",
            ],
        );
}

#[test]
fn a_toolchain_that_was_installed_under_a_tight_umask_is_given() {
    let machine = Machine::new()
        .variable("JAVA_HOME", "@/jdk")
        .file("jdk/release", 0o600, "");
    machine.expect(&["jdk/release"], &[]);
}

#[test]
fn a_path_entry_does_not_give_away_the_home_or_the_work_tree_that_it_lies_in() {
    Machine::new()
        .variable(
            "PATH",
            "@/home:@/home/bin:@/home/.local/bin:@/home/.cargo/bin:@/code/project/bin",
        )
        .file("home/tool", 0o755, "")
        .expect(
            &[
                "home/tool",
                "home/bin/tool",
                "home/.local/bin/tool",
                "home/.local/lib/python3/tool.py",
                "home/.cargo/bin/cargo",
                "code/project/bin/tool",
            ],
            &[
                "home/diary",
                "home/.local/share/keyrings/login",
                "home/.cargo/credentials.toml",
                "code/project/.env",
                "code/project/settings.py",
            ],
        );
}

#[test]
fn a_runners_own_folder_is_withheld_around_the_tools_in_it() {
    Machine::new()
        .variable("PATH", "@/pod/bin:@/pod/externals/node/bin:@/jobs/temp/bin")
        .variable("RUNNER_TEMP", "@/jobs/temp")
        .expect(
            &[
                "pod/bin/tool",
                "pod/externals/node/bin/node",
                "jobs/temp/bin/uv",
            ],
            &["pod/.runner", "pod/_diag/log", "jobs/temp/step.sh"],
        );
}

#[test]
fn links_and_shims_lead_to_their_installations() {
    let share = "home/.local/share";
    Machine::new()
        .variable("PATH", "@/home/.local/bin")
        .link("home/.local/bin/app", "../share/apps/app/bin/app")
        .file(
            &format!("{share}/apps/app/bin/app"),
            0o755,
            "#!@/home/.local/share/apps/app/bin/python\n",
        )
        .link(
            &format!("{share}/apps/app/bin/python"),
            "@/python/bin/python",
        )
        .file("python/bin/python", 0o755, "")
        .file(
            "home/.local/bin/go",
            0o755,
            "#!/bin/sh\nexec @/go/bin/go @/home/token\n",
        )
        .file("go/bin/go", 0o755, "")
        .expect(
            &[
                "home/.local/share/apps/app/lib/app.py",
                "python/lib/os.py",
                "go/pkg/tool",
                "go/src/fmt",
            ],
            &["home/.local/share/apps/other/login", "home/token"],
        );
}

#[test]
fn a_script_that_the_profile_names_comes_with_what_it_may_load() {
    Machine::new()
        .agent("node @/agent/dist/main.js && sh @/code/agent.sh && sh @/home/agent.sh")
        .expect(
            &[
                "agent/dist/main.js",
                "agent/package.json",
                "agent/node_modules/a/index.js",
                "code/agent.sh",
                "code/turns/1",
                "home/agent.sh",
            ],
            &[
                "agent/.env",
                "code/project/source",
                "code/other/.git/config",
                "home/diary",
            ],
        );
}

#[test]
fn a_file_that_a_variable_names_is_given_alone() {
    let mut machine = Machine::new()
        .variable("SSL_CERT_FILE", "@/mounted/ca.crt")
        .variable("FIXTURES", "@/fixtures")
        .variable("NOT_PASSED", "@/other");
    machine.profile.pass_env = vec!["FIXTURES".into(), "HOME".into()];
    machine.expect(
        &["mounted/ca.crt", "fixtures/a"],
        &["mounted/token", "other/a", "home/diary"],
    );
}

#[test]
fn readable_paths_give_even_what_is_withheld_but_no_credential_inside_it() {
    let mut machine = Machine::new();
    machine.profile.readable_paths = vec!["~/".into(), "~/.npmrc".into()];
    machine.expect(&["home/diary", "home/.npmrc"], &["home/.ssh/key"]);
}

#[test]
fn galleys_own_credential_is_neither_advised_nor_opened() {
    let mut machine = Machine::new()
        .file("home/keys/own.json", 0o644, "")
        .file("home/login/token", 0o644, "")
        .link("link", "@/home/keys/own.json");
    reserved::add_file(&machine.root.join("home/keys/own.json"));
    reserved::add_file(&machine.root.join("home/login"));

    let refused = RefusedReads::new(machine.limits());
    let complaint = machine.expand("@/link, @/home/login/token, @/home/keys: Permission denied");
    refused.scan(complaint.as_bytes());
    assert_eq!(refused.advice(), None);
    assert_eq!(refused.paths_in(&complaint), Vec::<PathBuf>::new());

    for path in ["~/keys/own.json", "@/link", "~/login/token"] {
        machine.profile.readable_paths = vec![machine.expand(path)];
        let error = refuse_reserved(&machine.profile, &machine.host).unwrap_err();
        assert!(error.to_string().contains("in `readable_paths`"), "{path}");
    }
    machine.profile.readable_paths = vec!["~/".into(), "~/keys".into()];
    refuse_reserved(&machine.profile, &machine.host).unwrap();
    for path in ["@/link", "@/home", "@/home/login/token"] {
        machine.profile.shared_paths = vec![machine.expand(path)];
        let error = refuse_reserved(&machine.profile, &machine.host).unwrap_err();
        assert!(error.to_string().contains("in `shared_paths`"), "{path}");
    }
    machine.agent("cat @/home/login/token").expect(
        &["home/keys/other"],
        &["home/keys/own.json", "home/login/token"],
    );
}

#[test]
fn a_complaint_about_a_file_that_was_not_given_leads_to_advice() {
    let machine = Machine::new()
        .file("home/data", 0o644, "")
        .file("temp/run/own", 0o644, "");
    let refused = RefusedReads::new(machine.limits());
    let others = "@/temp/run/own: Permission denied\n@/missing: No such file or directory\n";
    refused.scan(machine.expand(others).as_bytes());
    assert_eq!(refused.advice(), None);

    let complaint = "PermissionError: [Errno 13] Permission denied: '@/home/data'";
    refused.scan(machine.expand(complaint).as_bytes());
    insta::assert_snapshot!(
        refused.advice().unwrap().replace(&machine.expand("@"), ""),
        @"Galley kept agents and checks from reading files that they were not given. If those hold no secret, add `readable_paths: [/home/data]`, or their folders, to .galley/environment.yaml."
    );
}
