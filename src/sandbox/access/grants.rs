//! Works out what jobs are given to read: the system, the workspace, what the profile names, and toolchains.

use std::collections::BTreeSet;
use std::fs::{self, DirEntry, File};
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::limits::FileLimits;
use super::withheld::Withheld;
use crate::sandbox::environment::{self, Variables};
use crate::sandbox::places::Places;
use crate::sandbox::profile::NamedPaths;
use crate::sandbox::words::absolute_paths_in;
use crate::secrets::reserved;

/// The folders that a system's packages fill. What lies in them needs no rule of its own.
const PACKAGE_FOLDERS: [&str; 11] = [
    "/usr",
    "/bin",
    "/etc",
    "/gnu/store",
    "/lib",
    "/lib32",
    "/lib64",
    "/libx32",
    "/nix/store",
    "/sbin",
    "/snap",
];
/// The rest of the system. The files of `/etc` that are named here are often links into `/run`.
const OTHER_SYSTEM_PATHS: &str = "/dev /opt /proc /sys /etc/hosts /etc/localtime /etc/machine-id /etc/resolv.conf \
    /run/systemd/resolve /run/utmp /var/cache/fontconfig /var/lib/ca-certificates /var/lib/command-not-found \
    /var/lib/dpkg /var/lib/gems /var/lib/ghc /var/lib/rpm /var/lib/snapd/snap /var/lib/sss/mc /var/lib/texmf";
/// Files that tools look for in every folder above the checkout. One that is there but unreadable stops them.
const INHERITED_SETTINGS: &str = ".cargo/config .cargo/config.toml .editorconfig .node-version .nvmrc \
    .python-version .ruby-version .tool-versions Cargo.toml go.work package.json pyproject.toml rust-toolchain \
    rust-toolchain.toml";

/// A folder of programs with one of these names has their libraries beside it.
const PROGRAM_FOLDERS: [&str; 6] = ["bin", "condabin", "exe", "libexec", "sbin", "shims"];
/// What is given of a folder that has programs but is no installation, or is more than one, such as `~/.local`.
const LIBRARY_FOLDERS: [&str; 5] = ["include", "lib", "lib64", "libexec", "share"];
/// An installation has one of these beside its programs.
const INSTALLATION_MARKS: [&str; 6] = ["include", "lib", "lib64", "libexec", "node_modules", "pkg"];
/// The hidden entries that are part of an installation.
const HIDDEN_LIBRARIES: [&str; 4] = [".bin", ".pnpm", ".store", ".venv"];
const SCRIPT_EXTENSIONS: [&str; 11] = [
    "bash", "cjs", "jar", "js", "mjs", "php", "pl", "py", "rb", "sh", "ts",
];
/// A script's project is the folder that has one of these, at most [`PROJECT_DEPTH`] above it.
const PROJECT_MARKS: [&str; 3] = ["Gemfile", "package.json", "pyproject.toml"];
const PROJECT_DEPTH: usize = 3;
/// How much of a script is searched for the programs that it starts.
const SCRIPT_HEAD_BYTES: u64 = 4096;

/// What jobs are given.
pub struct Grants<'a> {
    pub limits: FileLimits,
    /// The given paths as they are spelt, links and all. A job has to be able to follow them.
    pub routes: BTreeSet<PathBuf>,
    withheld: &'a Withheld,
    seen_programs: BTreeSet<PathBuf>,
    seen_folders: BTreeSet<PathBuf>,
    seen_path_entries: BTreeSet<PathBuf>,
    /// The starts of scripts. A version manager has hundreds of shims with the same text.
    seen_scripts: BTreeSet<Vec<u8>>,
}

impl<'a> Grants<'a> {
    /// Collects the grants for jobs whose variables are `env`.
    pub fn collect(
        env: &Variables,
        places: &Places,
        named: &NamedPaths,
        withheld: &'a Withheld,
    ) -> Self {
        let mut grants = Self {
            limits: FileLimits {
                withheld: withheld.paths.clone(),
                ..FileLimits::default()
            },
            routes: BTreeSet::new(),
            withheld,
            seen_programs: BTreeSet::new(),
            seen_folders: BTreeSet::new(),
            seen_path_entries: BTreeSet::new(),
            seen_scripts: BTreeSet::new(),
        };
        grants.give_system();
        grants.give_workspace(places);
        grants.give_named(named);
        for toolchain in environment::toolchains(env) {
            grants.give_installation(&toolchain);
        }
        for folder in environment::search_path(env) {
            grants.give_path_entry(&folder);
        }
        let limits = &mut grants.limits;
        limits.readable.retain(|path| !reserved::covers(path));
        // The limits travel to the warden as JSON.
        limits.readable.retain(|path| path.to_str().is_some());
        limits.withheld.retain(|path| path.to_str().is_some());
        grants
    }

    /// Lets jobs read and write `path`, whatever it holds.
    pub fn share(&mut self, path: &Path) {
        self.give(path);
        let real = self.follow(path).unwrap_or_else(|| path.to_owned());
        self.limits.writable.push(real);
    }

    /// Takes back what was inferred inside the run's withheld places, such as a folder of the user's repository that is
    /// on `PATH`. Only the workspace's own folders stay, and single files that a command of the profile names.
    pub fn revoke_in_withheld(&mut self, places: &Places, named: &NamedPaths) {
        let own = places.objects.iter().map(PathBuf::as_path);
        let files = named.in_commands.iter().filter(|path| path.is_file());
        let kept = own
            .chain([places.scratch])
            .chain(files.map(PathBuf::as_path));
        let kept: Vec<_> = kept.flat_map(Path::canonicalize).collect();
        let withheld = &self.withheld.of_run;
        self.limits.readable.retain(|path| {
            kept.iter().any(|kept| path.starts_with(kept))
                || !withheld.iter().any(|place| path.starts_with(place))
        });
    }

    fn give_system(&mut self) {
        let others = OTHER_SYSTEM_PATHS.split_whitespace();
        for path in PACKAGE_FOLDERS.into_iter().chain(others) {
            self.give(Path::new(path));
        }
    }

    fn give_workspace(&mut self, places: &Places) {
        for folder in [places.checkout, places.home, places.temp, places.scratch] {
            self.give(folder);
        }
        for folder in &places.objects {
            self.give(folder);
        }
        for folder in places.checkout.ancestors().skip(1) {
            for name in INHERITED_SETTINGS.split_whitespace() {
                let file = folder.join(name);
                if is_harmless_setting(&file) {
                    self.give(&file);
                }
            }
        }
    }

    fn give_named(&mut self, named: &NamedPaths) {
        for path in named.readable.iter().filter(|path| path.is_absolute()) {
            self.give(path);
        }
        for path in named.in_variables.iter().chain(&named.in_commands) {
            if is_ordinary(path) {
                self.give_unless_withheld(path);
            }
        }
        for path in named.in_commands.iter().filter(|path| is_ordinary(path)) {
            if is_executable(path) || is_script(path) {
                self.give_program(path);
                self.give_neighbours(path);
            }
        }
        // A compiler or an interpreter, as in `CC`.
        for path in named.in_variables.iter().filter(|path| is_ordinary(path)) {
            if is_executable(path) {
                self.give_program(path);
            }
        }
    }

    fn give_path_entry(&mut self, folder: &Path) {
        let Some(real) = self.follow(folder) else {
            return;
        };
        // On most systems `/bin` is `/usr/bin` again.
        if !self.seen_path_entries.insert(real.clone()) {
            return;
        }
        self.give_program_folder(&real);
        // The system's own scripts lead nowhere else, and there are hundreds.
        let has_shims = !is_packaged(&real) || real.starts_with("/usr/local");
        for entry in entries(&real) {
            let program = entry.path();
            let is_link = entry.file_type().is_ok_and(|kind| kind.is_symlink());
            if (has_shims || is_link && leaves_packages(&program)) && is_executable(&program) {
                self.give_program(&program);
            }
        }
    }

    /// Gives a program, its installation, and the same for what it is a link to or a shim for.
    fn give_program(&mut self, program: &Path) {
        let (Some(folder), Some(name)) = (program.parent(), program.file_name()) else {
            return;
        };
        let Some(folder) = self.follow(folder) else {
            return;
        };
        let program = folder.join(name);
        if !self.seen_programs.insert(program.clone()) {
            return;
        }
        self.give_program_folder(&folder);
        if let Ok(target) = fs::read_link(&program) {
            self.routes.insert(program);
            self.give_program(&folder.join(target));
            return;
        }
        if !self.limits.allows_reading(&program) {
            self.give_unless_withheld(&program);
        }
        if let Some(script) = script_head(&program)
            && self.seen_scripts.insert(script.clone())
        {
            for started in programs_started_by(&script) {
                self.give_program(&started);
            }
        }
    }

    /// Gives a folder of programs, and the installation that it is a part of.
    fn give_program_folder(&mut self, folder: &Path) {
        if is_packaged(folder) && self.limits.allows_reading(folder) {
            return;
        }
        if !self.seen_folders.insert(folder.to_owned()) {
            return;
        }
        let outermost_packages = folder
            .ancestors()
            .filter(|above| above.ends_with("node_modules"))
            .last();
        if let Some(packages) = outermost_packages {
            self.give_installation(packages);
        } else if PROGRAM_FOLDERS.iter().any(|name| folder.ends_with(name))
            && let Some(parent) = folder.parent()
        {
            if is_installation(parent) {
                self.give_installation(parent);
            } else {
                self.give_libraries(parent);
            }
        }
        if !self.withheld.overlaps(folder) {
            self.give_public_part(folder);
        }
    }

    /// Gives what a script that the profile names may load: the files beside it, and its project.
    fn give_neighbours(&mut self, script: &Path) {
        let Ok(script) = script.canonicalize() else {
            return;
        };
        let project = script
            .ancestors()
            .skip(1)
            .take(PROJECT_DEPTH)
            .find(|folder| PROJECT_MARKS.iter().any(|mark| folder.join(mark).is_file()));
        for folder in project.into_iter().chain(script.parent()) {
            if self.withheld.contains(folder) {
                continue;
            }
            // A folder that holds the user's work tree may hold their other ones too.
            if self.withheld.overlaps(folder) && !self.limits.allows_reading(folder) {
                let inner = entries(folder).into_iter().map(|entry| entry.path());
                let work_trees = inner.filter(|path| path.join(".git").exists());
                self.limits.withheld.extend(work_trees);
            }
            self.give_public_part(folder);
        }
    }

    /// Gives a folder that seems to be one toolchain's. If it is more than that, only its libraries are given.
    fn give_installation(&mut self, folder: &Path) {
        let Some(folder) = self.follow(folder) else {
            return;
        };
        if self.withheld.overlaps(&folder) {
            self.give_libraries(&folder);
        } else {
            self.give_public_part(&folder);
        }
    }

    fn give_libraries(&mut self, folder: &Path) {
        for name in LIBRARY_FOLDERS {
            self.give_unless_withheld(&folder.join(name));
        }
    }

    /// Gives a folder without its hidden and private entries, which is how tools keep a login beside their programs.
    fn give_public_part(&mut self, folder: &Path) {
        if !self.limits.allows_reading(folder) {
            let entries = entries(folder);
            // Under a tight umask everything is private, and then a mode says nothing.
            let modes_differ = entries.iter().any(|entry| !is_private(entry));
            for entry in &entries {
                let is_set_apart =
                    modes_differ && is_private(entry) && !is_executable(&entry.path());
                if is_hidden(entry) || is_set_apart {
                    self.limits.withheld.insert(entry.path());
                }
            }
        }
        self.limits.readable.insert(folder.to_owned());
    }

    fn give_unless_withheld(&mut self, path: &Path) {
        if let Some(real) = self.follow(path)
            && !self.withheld.contains(&real)
        {
            self.limits.readable.insert(real);
        }
    }

    fn give(&mut self, path: &Path) {
        if let Some(real) = self.follow(path) {
            self.limits.readable.insert(real);
        }
    }

    /// Resolves the links in `path`, and notes that jobs will go that way. `None` if it does not exist.
    fn follow(&mut self, path: &Path) -> Option<PathBuf> {
        let real = path.canonicalize().ok()?;
        if real != path {
            self.routes.insert(path.to_owned());
        }
        Some(real)
    }
}

/// Whether the folder around some programs is theirs. People also keep a `bin` among their own files, and in their
/// projects. Of work trees, only a version manager's is an installation.
fn is_installation(folder: &Path) -> bool {
    if folder.join("shims").is_dir() {
        return true;
    }
    let has_mark = INSTALLATION_MARKS
        .iter()
        .any(|mark| folder.join(mark).is_dir());
    has_mark && !folder.join(".git").exists()
}

/// The start of a script, after its `#!`. `None` for any other program.
fn script_head(program: &Path) -> Option<Vec<u8>> {
    let mut head = Vec::new();
    let file = File::open(program).ok()?;
    file.take(SCRIPT_HEAD_BYTES).read_to_end(&mut head).ok()?;
    head.strip_prefix(b"#!").map(Vec::from)
}

/// The programs that the start of a script names, its interpreter included.
fn programs_started_by(script: &[u8]) -> Vec<PathBuf> {
    absolute_paths_in(&String::from_utf8_lossy(script))
        .into_iter()
        .filter(|path| is_ordinary(path))
        // A shell script that cannot be run is read with `source`, and often sets a secret.
        .filter(|path| is_executable(path) || (is_script(path) && !is_shell_script(path)))
        .collect()
}

fn entries(folder: &Path) -> Vec<DirEntry> {
    let listing = fs::read_dir(folder).into_iter().flatten();
    listing.flatten().collect()
}

fn is_packaged(path: &Path) -> bool {
    PACKAGE_FOLDERS
        .iter()
        .any(|folder| path.starts_with(folder))
}

fn leaves_packages(link: &Path) -> bool {
    // Most lead to a neighbour, which is looked at in its own turn. Following each to its end takes many calls.
    let is_to_neighbour = fs::read_link(link).is_ok_and(|target| target.iter().count() == 1);
    !is_to_neighbour && link.canonicalize().is_ok_and(|real| !is_packaged(&real))
}

/// Whether `path` is absolute, and means the same to Galley as to a job, which `/dev/stdout` does not.
fn is_ordinary(path: &Path) -> bool {
    path.is_absolute() && !path.starts_with("/dev") && !path.starts_with("/proc")
}

fn is_executable(path: &Path) -> bool {
    path.metadata()
        .is_ok_and(|metadata| metadata.is_file() && metadata.permissions().mode() & 0o111 != 0)
}

fn is_script(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    SCRIPT_EXTENSIONS.iter().any(|known| extension == *known) && path.is_file()
}

fn is_shell_script(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension == "sh" || extension == "bash")
}

/// Whether `file` is there, everybody may read it, and it holds no registry's token, as Cargo's settings may.
fn is_harmless_setting(file: &Path) -> bool {
    let is_public = file
        .symlink_metadata()
        .is_ok_and(|metadata| metadata.is_file() && metadata.permissions().mode() & 0o004 != 0);
    let is_cargos = file
        .parent()
        .is_some_and(|folder| folder.ends_with(".cargo"));
    is_public && !(is_cargos && fs::read_to_string(file).is_ok_and(|text| text.contains("token")))
}

fn is_private(entry: &DirEntry) -> bool {
    entry
        .metadata()
        .is_ok_and(|metadata| metadata.permissions().mode() & 0o004 == 0)
}

fn is_hidden(entry: &DirEntry) -> bool {
    let name = entry.file_name();
    name.as_encoded_bytes().starts_with(b".")
        && !HIDDEN_LIBRARIES.iter().any(|known| name == *known)
}
